"""Values that were worked out apart from this code."""

import json
from pathlib import Path

import pytest

import kbdsl

DATA = Path(__file__).parent.parent / "data" / "conformance"


@pytest.mark.parametrize("stored", [False, True], ids=["source", "stored"])
@pytest.mark.parametrize("source", sorted(DATA.glob("*.kb")), ids=lambda path: path.stem)
def test_conformance(source, stored, tmp_path):
    models = {model.backend: model for model in kbdsl.models(source)}
    if stored:
        for backend, model in models.items():
            kbdsl.save_model(model, tmp_path / "model.json")
            models[backend] = kbdsl.load_model(tmp_path / "model.json")
    cases = kbdsl.read_cases(source.with_suffix(".cases.jsonl"))
    results = {(r.case, b): r for b, model in models.items() for r in model.diagnose_many(cases)}
    for expected in map(json.loads, source.with_suffix(".expected.jsonl").read_text().splitlines()):
        found = results[expected["case"], expected["backend"]].to_dict()
        assert found.get("selected") == expected.get("selected")
        assert {entry["name"] for entry in found["diseases"]} == expected["diseases"].keys()
        for entry in found["diseases"]:
            wanted = expected["diseases"][entry["name"]]
            wanted = wanted if isinstance(wanted, dict) else {"probability": wanted}
            assert {key: entry[key] for key in wanted} == pytest.approx(wanted, abs=1e-9), found


@pytest.mark.parametrize(
    ("stage", "right"), [("clinical", [154, 155, 154]), (None, [180, 178, 181])]
)
def test_dermatology_patients(real, stage, right):
    kb = kbdsl.load(real / "dermatology" / "dermatology.kb")
    cases = kbdsl.read_cases(real / "dermatology" / "test.csv", kb)
    found = [
        sum(
            result.diseases[0].name in case.diagnosis
            for result, case in zip(model.diagnose_many(cases, stage=stage), cases, strict=True)
        )
        for model in kbdsl.models(kb, ["mb", "md", "bn"])
    ]
    assert found == right


def test_bn_is_naive_bayes_on_complete_tables(real):
    import pandas as pd
    from sklearn.naive_bayes import CategoricalNB

    train, test = (pd.read_csv(real / "dermatology" / f"{n}.csv") for n in ("train", "test"))
    columns = [name for name in train if name not in ("id", "diagnosis")]
    values = [2 if name == "family_history" else 4 for name in columns]
    peer = CategoricalNB(min_categories=values).fit(train[columns], train["diagnosis"])
    model = kbdsl.compile(kbdsl.load(real / "dermatology" / "dermatology.kb"), "bn")
    twice = pd.concat([test, test], ignore_index=True)  # enough cases to share patterns
    for result, expected in zip(model.diagnose_many(twice), peer.predict_proba(twice[columns])):
        assert result.probabilities == pytest.approx(dict(zip(peer.classes_, expected)), abs=1e-9)
