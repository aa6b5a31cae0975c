"""`kbdsl check`."""

import json

import click

from kbdsl.cli.messages import show_diagnostics
from kbdsl.ir.analysis import analyse
from kbdsl.syntax.includes import kb_files, roots


@click.command("check")
@click.argument("paths", nargs=-1, required=True)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(paths: tuple[str, ...], form: str) -> None:
    """Find the mistakes in the knowledge bases at PATHS."""
    analysed = [analyse(root) for root in roots([f for path in paths for f in kb_files(path)])]
    found = [diagnostic for _, diagnostics in analysed for diagnostic in diagnostics]
    if form == "json":
        records = [
            {"code": d.code, "severity": d.severity, "message": d.message}
            | {"file": d.place.file, "line": d.place.line, "column": d.place.column, "related": []}
            for d in found
        ]
        click.echo(json.dumps(records))
    else:
        for kb, diagnostics in analysed:
            show_diagnostics(diagnostics, kb.texts)
    raise SystemExit(any(d.severity == "error" for d in found))
