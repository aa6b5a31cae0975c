"""`kbdsl compile`."""

from pathlib import Path

import click

from kbdsl import api
from kbdsl.cli import options
from kbdsl.cli.check import show_briefly
from kbdsl.cli.progress import progress
from kbdsl.diagnostics import raise_errors
from kbdsl.export import check_suffix
from kbdsl.ir.derive import derive
from kbdsl.verify import review


@click.command("compile")
@click.argument("source", metavar="KB")
@click.option("--to", "backend", type=options.BACKEND, required=True, help="The back end.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The file to write. Its extension picks the format.",
)
@click.option("--no-verify", is_flag=True, help="Compile even if `check` proves a conflict.")
@options.threshold
@click.option(
    "--weights",
    type=(options.SHARE, options.SHARE),
    help="Of occurrence and confirmation in CADIAG's support (0.09 0.91).",
)
def command(
    source: str,
    backend: str,
    output: Path,
    no_verify: bool,
    threshold: float | None,
    weights: tuple[float, float] | None,
) -> None:
    """Verify KB and write its model for one back end.

    A .json model runs without the source. MB tables and CADIAG relations also go to .csv.
    """
    check_suffix(backend, output)
    with progress("Compiling"):
        kb = api.load(source)
        found = derive(kb).diagnostics if no_verify else review(kb, derive(kb).diagnostics)
        raise_errors(found, kb.texts)
        model = api.compile(kb, backend, threshold=threshold, weights=weights)
        api.save_model(model, output)
    notes = ("row-left-out", "row-clamped") if model.gives_probabilities else ()
    shown = [d for d in found if d.severity != "note" or d.code in notes]
    show_briefly(shown, kb.texts, err=True)
    click.echo(f"Wrote {output}: {backend}, {len(model.diseases):,} diseases.", err=True)
