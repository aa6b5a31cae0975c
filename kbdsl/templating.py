"""HTML templates in which users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from kbdsl.diagnostics import counted, printable


def templates_of(package: str) -> Environment:
    """Those in the package's folder `templates`."""
    pages = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    pages.filters["counted"] = counted
    return pages
