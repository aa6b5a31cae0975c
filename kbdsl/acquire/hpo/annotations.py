"""The diseases of `phenotype.hpoa`, each with the features that it is annotated with."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from msgspec import Struct

from kbdsl.acquire.hpo.frequencies import NOT, Frequency, pooled, read_frequency
from kbdsl.acquire.hpo.ontology import Ontology, open_text
from kbdsl.cases.names import fold
from kbdsl.diagnostics import KbdslError, UsageError, listing, quoted

DATABASES = {"omim": "OMIM", "orphanet": "ORPHA", "decipher": "DECIPHER"}  # and their prefixes

_COLUMNS = ("database_id", "disease_name", "qualifier", "hpo_id", "frequency", "aspect")
_PHENOTYPE = ("P", "")  # the other aspects are inheritance, onset, history and modifiers


class Disease(Struct):
    labels: Counter[str]
    annotations: dict[str, list[Frequency]]  # by current term

    def features(self) -> dict[str, float]:
        """The share of patients with each term that is a feature."""
        shares = {term: pooled(rows) for term, rows in self.annotations.items()}
        return {term: share for term, share in shares.items() if share}


class Annotations(Struct, frozen=True):
    prefix: str
    version: str
    diseases: dict[str, Disease]  # by code; each has a feature
    warnings: tuple[str, ...]


def read_annotations(path: Path, ontology: Ontology, database: str) -> Annotations:
    if not (prefix := DATABASES.get(database.lower())):
        raise UsageError(f"unknown database `{database}`; choose {listing(DATABASES, 'or')}")
    text = open_text(path).getvalue()
    diseases: dict[str, Disease] = {}
    unknown = Counter[str]()
    for line, (code, label, qualifier, term, written, aspect) in _rows(path, text):
        code, term = code.upper(), term.upper()
        if not code.startswith(f"{prefix}:") or aspect.upper() not in _PHENOTYPE:
            continue
        if qualifier.upper() not in ("", "NOT"):
            raise KbdslError(f"{path}, line {line}: the qualifier `{qualifier[:80]}` is not `NOT`")
        if not (frequency := NOT if qualifier else read_frequency(written)):
            raise KbdslError(
                f"{path}, line {line}: `{written[:80]}` is not a frequency, "
                "such as 3/7, 40% or HP:0040282"
            )
        if term not in ontology.current:
            unknown[term] += 1
            continue
        if code not in diseases:
            diseases[code] = Disease(Counter(), {})
        diseases[code].labels[label or code] += 1
        diseases[code].annotations.setdefault(ontology.current[term], []).append(frequency)

    warnings = []
    if unknown:
        warnings.append(
            f"the ontology lacks {quoted(unknown)}, so {unknown.total():,} of the annotations "
            "are left out; are both files of one release?"
        )
    diseases = {code: diseases[code] for code in sorted(diseases) if diseases[code].features()}
    if not diseases:
        raise KbdslError("; ".join([f"{path} gives no {prefix} disease a feature", *warnings]))
    version = re.search(r"(?m)^#(?:version|date): *(\S+)", text)
    return Annotations(prefix, version[1] if version else "unknown", diseases, tuple(warnings))


def _rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of `_COLUMNS`, by line number. Older releases write the header as a comment."""
    lines = enumerate(text.split("\n"), 1)
    for _, line in lines:
        header = [fold(cell) for cell in line.split("\t")]
        if fold(_COLUMNS[0]) in header:
            break
    else:
        raise KbdslError(
            f"{path} has no tab-separated header with `{_COLUMNS[0]}`; "
            "the second file must be the annotations, phenotype.hpoa"
        )
    if missing := [column for column in _COLUMNS if fold(column) not in header]:
        raise KbdslError(f"{path} has no column {quoted(missing, 'or')}")
    wanted = itemgetter(*(header.index(fold(column)) for column in _COLUMNS))
    for number, line in lines:
        if line.strip() and not line.startswith("#"):
            try:
                yield number, [cell.strip() for cell in wanted(line.split("\t"))]
            except IndexError:
                raise KbdslError(f"{path}, line {number} has fewer cells than the header") from None
