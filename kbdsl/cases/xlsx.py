"""What calamine does not tell of an XLSX file: its size, and which formulas lack a result."""

import re
from html import unescape
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from kbdsl.cases.layout import letter
from kbdsl.diagnostics import CaseError

MAX_UNPACKED_BYTES = 2**31
MAX_CELLS = 50_000_000  # in the rectangle that a sheet uses, all of which is held in memory
_BLOCK = 2**22
_FILLED_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+"[^>]{0,99}(?<!/)>')
_ROW_OF_CELL = re.compile(rb'c r="[A-Z]+(\d{1,12})"')
# A formula whose result is empty text has a type, `t`; one that was never computed has none.
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'
)

Formulas = dict[int, dict[int, str]]  # by the number of the row and the place of the column


def uncomputed_formulas(path: Path, name: str) -> dict[str, Formulas]:
    """By the title of their sheet. Refuses a file that would not fit in memory."""
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise CaseError(f"{name} is no XLSX workbook; save the cases as XLSX or CSV")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise CaseError(
                f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB;"
                " save it as CSV"
            )
        found, titles = {}, _titles(archive)
        for part in archive.namelist():
            if title := titles.get(PurePosixPath("/", part)):
                with archive.open(part) as stream:
                    rows, columns, found[title] = _survey(stream)
                if rows * columns > MAX_CELLS:
                    raise CaseError(
                        f"{name} has a sheet that reaches to cell {letter(columns - 1)}{rows}, past"
                        f" the limit of {MAX_CELLS:,} cells; clear the far cells or save it as CSV"
                    )
    return found


def _titles(archive: ZipFile) -> dict[PurePosixPath, str]:
    """Of the sheets, by their paths in the archive."""
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath("/xl", link.attrib["Target"]) for link in links}
    return {
        files[link]: sheet.attrib["name"]
        for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
        for key, link in sheet.items()
        if key.endswith("}id") and link
    }


def _survey(sheet: IO[bytes]) -> tuple[int, int, Formulas]:
    """How far the filled cells reach. The size that a sheet declares counts formatted ones too."""
    rows, columns, block = 0, 26, b""
    uncomputed: Formulas = {}
    while more := sheet.read(_BLOCK):
        block = block[-9000:] + more  # longer than any formula
        columns = max([columns, *map(_column, set(_FILLED_PAST_Z.findall(block)))])
        last = _ROW_OF_CELL.match(block, block.rfind(b'c r="', 0, block.rfind(b"c>") + 1))
        rows = max(rows, int(last[1])) if last else rows
        for letters, row, formula in _UNCOMPUTED.findall(block) if b"<f>" in block else ():
            uncomputed.setdefault(int(row), {})[_column(letters) - 1] = unescape(formula.decode())
    return rows, columns, uncomputed


def _column(letters: bytes) -> int:
    return sum((code - 64) * 26**n for n, code in enumerate(letters[::-1]))
