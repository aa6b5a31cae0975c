"""The front end in one call: includes, names and derived forms."""

from kbdsl.diagnostics import Diagnostic, in_order
from kbdsl.ir.derive import derive
from kbdsl.ir.knowledge import KnowledgeBase
from kbdsl.ir.resolve import resolve
from kbdsl.syntax.includes import Reader, gather, read_source
from kbdsl.syntax.tree import Source


def resolve_root(
    root: Source, read: Reader = read_source
) -> tuple[KnowledgeBase, list[Diagnostic]]:
    """The knowledge base as far as it has a meaning, with its errors of syntax and names."""
    sources, failed_includes = gather(root, read)
    kb, errors = resolve(sources)
    if failed_includes or any(d.code == "unreadable" for d in errors):
        errors = [d for d in errors if d.code != "unknown-name"]  # the lost file may declare them
    return kb, [*failed_includes, *errors]


def analyse(root: Source, read: Reader = read_source) -> tuple[KnowledgeBase, list[Diagnostic]]:
    """The knowledge base, with those errors and all that deriving its numbers brings up."""
    kb, errors = resolve_root(root, read)
    return kb, in_order([*errors, *derive(kb).diagnostics])
