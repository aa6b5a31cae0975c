"""The stages, tied together. Heavy libraries are imported by the function that needs them."""

from kbdsl.diagnostics import raise_errors
from kbdsl.files import PathLike
from kbdsl.ir.analysis import analyse
from kbdsl.ir.knowledge import KnowledgeBase
from kbdsl.syntax.includes import only_root
from kbdsl.syntax.parser import parse
from kbdsl.syntax.tree import Source


def load(path: PathLike) -> KnowledgeBase:
    """Reads a `.kb` file, a folder with one root file, or a shipped knowledge base by name.

    Raises one `KbError` that carries every diagnostic.
    """
    return _sound(only_root(path))


def loads(text: str, name: str = "text.kb") -> KnowledgeBase:
    """Like `load`, from text. Includes are relative to `name`."""
    return _sound(parse(text, name))


def _sound(root: Source) -> KnowledgeBase:
    kb, diagnostics = analyse(root)
    raise_errors(diagnostics, kb.texts)
    return kb
