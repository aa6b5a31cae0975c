import datetime
import zipfile

import pytest

import kbdsl
from kbdsl import CaseError
from tests.cases.test_tables import MEANT, ROWS, workbook


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("#DIV/0!", "not `#DIV/0!`"),
        ("#REF!", "not `#REF!`"),
        ("=IF(1<2,600,0)", "not `uncomputed formula =IF(1<2,600,0)`"),
        (datetime.date(2020, 1, 2), "not `2020-01-02`"),
    ],
)
def test_a_cell_without_a_value_refuses_its_case(tmp_path, kb, cell, cause):
    rows = [["id", "lipase"], ["a", 300], ["b", cell], ["c", "#N/A"]]
    path = workbook(tmp_path / "a.xlsx", notes=[["sums"], [], [None, "=1+1"]], data=rows)
    high, refused, unknown = kbdsl.compile(kb, "mb").diagnose_many(kbdsl.read_cases(path, kb))
    assert "row 3, column `lipase`" in refused.error
    assert refused.error.endswith(cause)
    assert high.probabilities["unknown"] > 0.5
    assert unknown.probabilities["unknown"] == pytest.approx(0.05)


def test_a_formula_on_another_sheet_does_no_harm(tmp_path, meaning):
    assert meaning(workbook(tmp_path / "a.xlsx", sums=[[], [None, "=1+1"]], data=ROWS)) == MEANT


def test_the_old_format_of_excel(tmp_path, meaning):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("cases")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row + 1, column + 1, cell)
    book.save(tmp_path / "a.xls")
    assert meaning(tmp_path / "a.xls") == MEANT


def test_another_kind_of_archive_is_refused(tmp_path, meaning):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    with pytest.raises(CaseError, match="save the cases as XLSX or CSV"):
        meaning(tmp_path / "a.ods")
