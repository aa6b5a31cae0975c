"""Tables in Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kbdsl.cases.grids import Grid, Row, find_header, head
from kbdsl.cases.layout import Layout, letter
from kbdsl.cases.names import any_case
from kbdsl.cases.readings import cell_text
from kbdsl.diagnostics import CaseError, KbdslError, UsageError, quoted

MAX_UNPACKED_BYTES = 2**31
MAX_CELLS = 50_000_000  # in the rectangle that a sheet uses, all of which is held in memory
_BLOCK = 2**22
_FILLED_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+"[^>]{0,99}(?<!/)>')
_ROW_OF_CELL = re.compile(rb'c r="[A-Z]+(\d{1,12})"')


def workbook_grid(path: Path, name: str, layout: Layout) -> Grid:
    """The sheet that was asked for, or else the only one that holds cases."""
    with _reading(name), path.open("rb") as stream:
        _check_size(path, name)
        book = CalamineWorkbook.from_filelike(stream)
        grids = {
            title: Grid(
                f"{name}, sheet `{title}`" if len(book.sheet_names) > 1 else name,
                partial(_rows, book.get_sheet_by_name(title, load_merged_cells=False)),
            )
            for title in _titles(book, name, layout.sheet)
        }
        heads = {title: rows for title, grid in grids.items() if len(rows := head(grid.rows())) > 1}
    known = {title: find_header(rows, layout).known for title, rows in heads.items()}
    # Notes and code books name a finding or two in a row; a sheet of cases names many.
    rivals = [title for title in known if 2 * known[title] >= max(known.values())]
    if len(rivals) > 1:
        raise CaseError(
            f"{name} has cases on several sheets, {quoted(rivals)}; choose with --sheet"
        )
    if not grids:
        raise CaseError(f"{name} is empty")
    return grids[next(iter(rivals or grids))]


def _titles(book: CalamineWorkbook, name: str, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    if found := [title for title in titles if any_case(title) == any_case(wanted)]:
        return found[:1]
    raise UsageError(f"{name} has no sheet `{wanted}`, only {quoted(titles)}")


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]
    for number, cells in enumerate(sheet.iter_rows(), 1):
        # Numbers stay numbers, which are never in doubt; TRUE must not pass for 1.
        yield number, margin + [cell if type(cell) is float else cell_text(cell) for cell in cells]


def _check_size(path: Path, name: str) -> None:
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise CaseError(
                f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB;"
                " save it as CSV"
            )
        for part in (part for part in archive.namelist() if "worksheets/" in part):
            with archive.open(part) as stream:
                rows, columns = _extent(stream)
            if rows * columns > MAX_CELLS:
                raise CaseError(
                    f"{name} has a sheet that reaches to cell {letter(columns - 1)}{rows}, past"
                    f" the limit of {MAX_CELLS:,} cells; clear the far cells or save it as CSV"
                )


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """How far the filled cells reach. The size that a sheet declares counts formatted ones too."""
    rows, columns, block = 0, 26, b""
    while more := sheet.read(_BLOCK):
        block = block[-200:] + more
        for letters in set(_FILLED_PAST_Z.findall(block)):
            columns = max(columns, sum((c - 64) * 26**n for n, c in enumerate(letters[::-1])))
        last = _ROW_OF_CELL.match(block, block.rfind(b'c r="', 0, block.rfind(b"c>") + 1))
        rows = max(rows, int(last[1])) if last else rows
    return rows, columns


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (KbdslError, MemoryError):
        raise
    except Exception as error:  # of the archive, its compression, its XML or its password
        raise CaseError(f"{name} cannot be read as a workbook: {error}") from error
