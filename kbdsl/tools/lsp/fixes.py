"""The quick fixes for a diagnostic."""

import re
from collections.abc import Iterator

from kbdsl.diagnostics import Diagnostic, Edit, Place
from kbdsl.syntax.tree import Source


def fixes(found: Diagnostic, source: Source) -> Iterator[tuple[str, Edit]]:
    """Each with its title, the likeliest first."""
    lines = source.text.split("\n")

    def at_end_of(line: int, text: str) -> Edit:
        return Edit(Place(source.file, line, len(lines[line - 1]) + 1, 0), text)

    if edit := found.suggestion:
        verb = "Change to" if edit.place.length else "Insert"
        yield f"{verb} `{edit.text.strip()}`" if edit.text else "Remove this", edit
    if unknown := re.match(r"unknown (name|stage) `([^.`]+)`", found.message):
        before = lines[found.place.line - 1][: found.place.column - 1]
        concept = "disease" if re.search(r"(?i)\bexpect\s+$", before) else "finding"
        declaration = f"{'stage' if unknown[1] == 'stage' else concept} {unknown[2]}"
        text = "\n" * bool(lines[-1]) + declaration + "\n"
        yield f"Declare `{declaration}`", at_end_of(len(lines), text)
    if found.severity == "warning" and not found.code.endswith("-acceptance"):
        comment = f"  # accept {found.code}: "  # the verifier then asks for the reason
        yield f"Accept `{found.code}` on this line", at_end_of(found.place.line, comment)
