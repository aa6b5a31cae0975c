"""Formatting as `kbdsl fmt` and the editor do it: never of a file that is wrong in itself."""

from kbdsl.diagnostics import raise_errors
from kbdsl.ir.resolve import resolve
from kbdsl.syntax.formatter import format_text
from kbdsl.syntax.parser import parse


def format_sound(text: str, file: str = "<text>") -> str:
    """Raises `KbError`, but not for an unknown name, which another file may declare."""
    source = parse(text, file)
    errors = [error for error in resolve([source])[1] if error.code != "unknown-name"]
    raise_errors(errors, {file: source.text})
    return format_text(text, file)
