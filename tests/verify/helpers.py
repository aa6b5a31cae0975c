from kbdsl.ir.analysis import analyse
from kbdsl.syntax.parser import parse
from kbdsl.verify import review


def reviewed(text):
    """Errors and warnings. The root of the file system keeps any project's settings out."""
    found = review(*analyse(parse(text, "/test.kb")))
    return [diagnostic for diagnostic in found if diagnostic.severity != "note"]


def errors(text):
    return [diagnostic for diagnostic in reviewed(text) if diagnostic.severity == "error"]


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def lines(diagnostic):
    return {diagnostic.place.line, *(step.place.line for step in diagnostic.related)}


def marked(text):
    return {number for number, line in enumerate(text.split("\n"), 1) if "# !" in line}
