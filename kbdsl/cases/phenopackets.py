"""GA4GH phenopackets, versions 1 and 2, as plain cases."""

from collections.abc import Iterator, Mapping
from typing import Any

from kbdsl.cases.names import Names
from kbdsl.cases.readings import cell_text
from kbdsl.diagnostics import CaseError
from kbdsl.ir.vocabulary import Kind

Record = Mapping[str, Any]

_FEATURES = ("phenotypicFeatures", "phenotypic_features")  # Protocol Buffers allow both
_OWN_KEYS = (*_FEATURES, "metaData", "meta_data", "subject", "interpretations")


def is_phenopacket(record: Record) -> bool:
    return any(isinstance(record.get(key), list | dict) for key in _OWN_KEYS)


def findings_of(packet: Record, names: Names | None = None) -> dict[str, object]:
    """The features, and the sex and measurements if the knowledge base has a use for them."""
    findings: dict[str, object] = {}
    for feature in (feature for key in _FEATURES for feature in _each(packet, key)):
        name, present = _term(feature, "type", names), not _is_excluded(feature)
        if findings.setdefault(name, present) != present:
            raise CaseError(f"the case contradicts itself: `{name}` is both observed and excluded")
    if names:
        findings |= _sex(packet, names)
        findings.update(_measurements(packet, names))
    return findings


def diagnoses_of(packet: Record, names: Names | None = None) -> tuple[str, ...]:
    stated = [_term(d, "term", names) for d in _each(packet, "diseases") if not _is_excluded(d)]
    concluded = [
        _term(diagnosis, "disease", names)
        for interpretation in _each(packet, "interpretations")
        for diagnosis in _each(interpretation, "diagnosis")
    ]
    return tuple(dict.fromkeys(stated + concluded))


def _each(record: Record, key: str) -> list[Record]:
    """The objects under a key, be there none, one or a list of them."""
    found = record.get(key) or []
    items = found if isinstance(found, list) else [found]
    if not all(isinstance(item, Mapping) for item in items):
        raise CaseError(f"in a phenopacket, `{key}` holds objects such as {{…}}")
    return items


def _is_excluded(record: Record) -> bool:
    flag = record.get("excluded", record.get("negated"))
    word = cell_text(flag).casefold()
    if word not in ("", "true", "false", "1", "0"):
        raise CaseError(f"`excluded` is true or false, not `{cell_text(flag)[:80]}`")
    return word in ("true", "1")


def _term(record: Record, key: str, names: Names | None) -> str:
    """The code of an ontology term; or its label, if the knowledge base knows only that."""
    for term in _each(record, key):
        code, label = cell_text(term.get("id")), cell_text(term.get("label"))
        if names and not names.matches(code):
            # A feature that is labelled like a disease must not state that disease.
            kinds = {names.vocabulary[name].kind is Kind.DISEASE for name in names.matches(label)}
            code = label if kinds == {key in ("term", "disease")} else code
        if code:
            return code
    raise CaseError(f"an entry of this phenopacket has no `{key}` with an `id`")


def _sex(packet: Record, names: Names) -> dict[str, object]:
    for subject in _each(packet, "subject"):
        if (value := f"sex.{cell_text(subject.get('sex')).casefold()}") in names.vocabulary:
            return {value: True}
    return {}


def _measurements(packet: Record, names: Names) -> Iterator[tuple[str, str]]:
    seen: dict[str, str] = {}
    for measurement in _each(packet, "measurements"):
        for quantity in (q for v in _each(measurement, "value") for q in _each(v, "quantity")):
            name = _term(measurement, "assay", names)
            if any(names.vocabulary[n].kind is Kind.MEASUREMENT for n in names.matches(name)):
                units = [cell_text(unit.get("label")) for unit in _each(quantity, "unit")]
                text = " ".join([cell_text(quantity.get("value", 0)), *units])
                if seen.setdefault(name, text) != text:
                    raise CaseError(f"`{name}` is measured twice, as {seen[name]} and as {text}")
                yield name, text
