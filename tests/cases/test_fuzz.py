"""Whatever is in a file, the command answers or complains."""

import io
import json
import random
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbdsl
from kbdsl.tools.screening import screen
from tests.cases.test_tables import CLEAN, ROWS, workbook

pytestmark = pytest.mark.filterwarnings("ignore::kbdsl.CaseWarning")

PIECES = [*',;\t|"\n\r\0{}[]: -<', "id", "pain", "lipase", "1,200", "1.5", "sep=", "é", "\ufeff"]
KEYS = ["id", "findings", "diagnosis", "pain", "lipase", "sex", "members", "proband", "subject"]
KEYS += ["phenotypicFeatures", "type", "label", "excluded", "diseases", "term", "interpretations"]
KEYS += ["disease", "measurements", "assay", "value", "quantity", "unit"]
documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([*KEYS, "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def survives(kb, tmp_path_factory):
    model, folder = kbdsl.compile(kb, "mb"), tmp_path_factory.mktemp("fuzz")

    def survives(name, content):
        (folder / name).write_bytes(content)
        try:
            tally = screen(model, folder / name, output := io.BytesIO())
        except kbdsl.CaseError as error:
            assert name in str(error)
        else:
            assert len(list(map(json.loads, output.getvalue().splitlines()))) == tally.cases

    return survives


def damaged(content, seed):
    chance, content = random.Random(seed), bytearray(content)
    for _ in range(chance.randint(1, 3)):
        content[chance.randrange(len(content))] = chance.choice(b'019AZ"<\0\xff')
    return bytes(content)


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["csv", "jsonl", "txt"]), st.booleans())
def test_any_text(survives, pieces, suffix, has_header):
    survives(f"a.{suffix}", (CLEAN * has_header + "".join(pieces)).encode())


@given(st.binary())
def test_any_bytes(survives, content):
    survives("a.csv", content)


@given(documents)
def test_any_json(survives, document):
    survives("a.json", json.dumps(document).encode())


@given(st.integers())
def test_a_damaged_workbook(survives, seed):
    whole, packed = zipfile.ZipFile(workbook(io.BytesIO(), a=ROWS)), io.BytesIO()
    hit = random.Random(seed).choice([n for n in whole.namelist() if n.startswith("xl/")])
    with zipfile.ZipFile(packed, "w") as archive:
        for name in whole.namelist():
            archive.writestr(
                name, damaged(whole.read(name), seed) if name == hit else whole.read(name)
            )
    survives("a.xlsx", packed.getvalue())


@given(st.integers())
def test_damaged_parquet(survives, seed):
    survives("a.parquet", damaged(pd.read_csv(io.StringIO(CLEAN)).to_parquet(), seed))
