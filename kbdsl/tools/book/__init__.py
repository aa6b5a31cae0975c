"""A knowledge base as a static site for clinicians."""

from collections.abc import Callable
from pathlib import Path

from kbdsl import api
from kbdsl.files import PathLike
from kbdsl.ir.knowledge import KnowledgeBase
from kbdsl.tools.book.contents import Contents
from kbdsl.tools.book.folder import publish
from kbdsl.tools.book.pages import site

__all__ = ["write_book"]


def write_book(
    source: KnowledgeBase | PathLike,
    folder: PathLike,
    *,
    title: str | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> Path:
    """Writes the site into `folder`, all or nothing, and gives the path of its first page.

    The folder must be new, empty, or hold an earlier book. `advance` counts the pages of concepts.
    """
    kb = source if isinstance(source, KnowledgeBase) else api.load(source)
    publish(Path(folder), site(Contents(kb, title), advance))
    return Path(folder, "index.html")
