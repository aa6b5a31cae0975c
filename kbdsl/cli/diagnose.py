"""`kbdsl diagnose`."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click
import msgspec

from kbdsl import api
from kbdsl.backends.model import run_all
from kbdsl.backends.results import Batch, Result
from kbdsl.backends.scores import Settings
from kbdsl.cases.table import Case
from kbdsl.cli import options
from kbdsl.cli.differential import differential
from kbdsl.cli.messages import complain
from kbdsl.cli.progress import progress
from kbdsl.diagnostics import CaseError, printable, quoted
from kbdsl.files import write_csv

_CSV_FIELDS = ("probability", "status", "certainty", "support")


@click.command("diagnose")
@click.argument("source", metavar="KB")
@click.argument("paths", metavar="[CASES]...", nargs=-1)
@click.option("--present", multiple=True, metavar="A,B", help="Findings that are present.")
@click.option("--absent", multiple=True, metavar="A,B", help="Findings that are absent.")
@click.option("--set", "readings", multiple=True, metavar="NAME=VALUE", help="A value or degree.")
@options.backends
@click.option("--stage", help="Hide the findings of later stages.")
@options.settings
@options.target
@click.option("--top", type=click.IntRange(min=1), help="Show this many diseases.")
@click.option("--explain", is_flag=True, help="Say why each disease stands where it does.")
@click.option("--seed", default=0, help="For BN, where it has to approximate.")
@click.option("--format", "form", type=click.Choice(["text", "jsonl", "csv"]), default="text")
def command(
    source: str,
    paths: tuple[str, ...],
    present: tuple[str, ...],
    absent: tuple[str, ...],
    readings: tuple[str, ...],
    backends: tuple[str, ...],
    target: str,
    top: int | None,
    explain: bool,
    form: str,
    **settings: Any,
) -> None:
    """Rank the diseases of KB for one patient, or for the CASES in files.

    KB is a .kb file, a folder, the name of a shipped knowledge base, or a compiled .json model.
    """
    if paths and (present or absent or readings):
        raise click.UsageError("give cases in files or as options, not both")
    with progress("Loading"):
        models = api.models(source, backends)
    cases: Any = [_case(present, absent, readings)]
    if paths:
        cases = api.read_cases(paths, models[0], target=target)
    if form == "csv":
        write_csv(sys.stdout, [("case", "backend", "rank", "disease", *_CSV_FIELDS, "error")])
    failed, ignored = False, dict[str, None]()
    with progress("Diagnosing") as advance:
        for batches in run_all(models, cases, Settings(**settings)):
            ignored |= dict.fromkeys(batches[0].evidence.ignored)
            for results in zip(*(batch.results(top) for batch in batches)):
                for error in dict.fromkeys(result.error for result in results if result.error):
                    failed = True
                    complain(error)
                _write(results, batches[0], form, explain, bool(paths))
                advance(1)
    if ignored:
        complain(f"ignored {quoted(ignored)}", "warning")
    sys.exit(failed)


def _case(present: Sequence[str], absent: Sequence[str], readings: Sequence[str]) -> Case:
    stated: list[tuple[str, object]] = []
    for lists, value in ((present, True), (absent, False)):
        stated += [
            (name.strip(), value) for names in lists for name in names.split(",") if name.strip()
        ]
    for reading in readings:
        name, equals, text = reading.partition("=")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not {reading!r}", param_hint="--set")
        stated.append((name.strip(), text))
    findings: dict[str, object] = {}
    for name, said in stated:
        if findings.setdefault(name, said) != said:
            raise CaseError(f"the case contradicts itself: `{name}` is given two values")
    return Case(findings, "1")


def _write(results: Sequence[Result], batch: Batch, form: str, explain: bool, titled: bool) -> None:
    records: Iterator[dict[str, Any]] = (result.to_dict(explain) for result in results)
    if results[0].row in batch.evidence.errors:
        records = iter([{"case": results[0].case, "error": results[0].error}])
    if form == "jsonl":
        sys.stdout.write(msgspec.json.Encoder().encode_lines(records).decode())
    elif form == "csv":
        write_csv(sys.stdout, (row for record in records for row in _csv_rows(record)))
    elif sound := [result for result in results if not result.error]:
        if titled:
            click.secho(printable(f"Case {results[0].case}"), bold=True, underline=True)
        click.echo(differential(sound, explain) + "\n" * titled)


def _csv_rows(record: dict[str, Any]) -> Iterator[tuple[object, ...]]:
    about = record["case"], record.get("backend")
    if "error" in record:
        yield *about, *[None] * 6, record["error"]
    for rank, entry in enumerate(record.get("diseases", ()), 1):
        yield *about, rank, entry["name"], *map(entry.get, _CSV_FIELDS), None
