"""`kbdsl compile`."""

from pathlib import Path

import click

from kbdsl import api
from kbdsl.cli import options
from kbdsl.cli.messages import complain
from kbdsl.cli.progress import progress
from kbdsl.export import check_suffix
from kbdsl.ir.derive import derive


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
        model = api.compile(kb, backend, verify=not no_verify, threshold=threshold, weights=weights)
        api.save_model(model, output)
    if model.gives_probabilities:
        for note in derive(kb).diagnostics:
            complain(f"{note.place}: {note.message}", "note")
    click.echo(f"Wrote {output}: {backend}, {len(model.diseases):,} diseases.", err=True)
