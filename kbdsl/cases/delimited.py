"""Tables as text, with commas, semicolons, tabs or bars between the cells."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

from kbdsl.cases.grids import Broken, Grid, Row, find_header, head
from kbdsl.cases.layout import Layout
from kbdsl.cases.text import TextFile
from kbdsl.cases.writing import unguarded

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^"\r\n ])"?[,;\t]*\s*', re.IGNORECASE)  # Excel's first line


def delimited_grid(file: TextFile, layout: Layout) -> Grid:
    declared = _DECLARED.fullmatch(next(file.lines(), ""))
    separator = declared[1] if declared else max(_SEPARATORS, key=partial(_fit, file, layout))
    # Semicolons come from places where a point may well group thousands.
    usual_mark = "" if separator == ";" else "."
    return Grid(file.name, partial(_rows, file, separator, bool(declared)), usual_mark)


def _fit(file: TextFile, layout: Layout, separator: str) -> tuple[int, bool, int, int]:
    """How well a separator explains the top of a file."""
    rows = head(islice(_rows(file, separator), 2000), file.name)
    if not rows:
        return 0, False, 0, 0
    if all(len(cells) == 1 for _, cells in rows) and separator != "\t":
        return -1, False, 0, 0  # a single column, which tabs stand for
    header = find_header(rows, layout)
    width = len(rows[-header.place][1])
    return header.known, width > 1, sum(len(cells) == width for _, cells in rows), width


def _rows(file: TextFile, separator: str, declared: bool = False) -> Iterator[Row]:
    lines = file.lines()
    if declared:
        next(lines)
    # Strictly, or an open quote would swallow the following cases unnoticed.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    for number in count(1 + declared):
        start = reader.line_num
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cells = Broken(_fault(error, reader.line_num - start - 1))
        if cells is None:
            return
        yield number, list(map(unguarded, cells)) if "'" in "".join(cells) else cells


def _fault(error: csv.Error, swallowed: int) -> str:
    if swallowed:
        lost = "line" if swallowed == 1 else f"{swallowed:,} lines"
        return f"a quote is not closed, so that this row and the next {lost} cannot be read"
    if "limit" in str(error):
        return f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
    return "a quoted cell must end with its quote, and double any quote within it"
