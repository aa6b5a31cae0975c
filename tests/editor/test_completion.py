import re

import pytest

import kbdsl
from kbdsl.ir.analysis import analyse
from kbdsl.syntax.parser import parse
from kbdsl.tools.lsp.completion import complete
from kbdsl.tools.lsp.hover import describe
from kbdsl.tools.lsp.names import STAGE, mentions
from kbdsl.tools.lsp.outline import outline

VOCABULARY = kbdsl.loads("""
stage lab
finding pain
finding sex { one of f, m }
cluster group
disease flu
disease cold
""").vocabulary
FINDINGS = "pain,sex.f,sex.m"


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("dis", "at most one of,cluster,disease,exactly one of,finding,include,rule,stage,test"),
        ("at most o", "at most one of"),
        ("finding ", ""),
        ('finding a "pa', ""),
        ("finding a # pa", ""),
        ("disease flu {\n  ", "also,code,frame,is a,prior,profile,source"),
        ("disease flu {\n  prior 0,5\n  is a ", "cold"),
        ('finding a "{" { stage ', "lab"),
        ("finding a { risk f", "risk factor"),
        ("finding a { term t from 1 ", "smooth,to,when"),
        ("disease flu {\n frame {\n  ", f"group,{FINDINGS}"),
        ("disease flu {\n frame {\n  pain sens 1\n }\n profile { p", f"cold,group,{FINDINGS}"),
        ("disease flu { frame { pain ", "fpr,sens,source,spec"),
        ("disease flu { frame { pain spec 1 s", "sens,source"),
        ("disease flu { frame { pain sens almost ", "almost always,almost never"),
        ("disease flu { frame {\nrule r = (pain or\n  sex.", f"at least,at most,not,{FINDINGS}"),
        ("exactly one of flu,\n  ", f"cold,flu,{FINDINGS}"),
        ('test "t" { sex = ', "f,m"),
        ("test { expect ", "cold,flu"),
        ("test { expect flu first with mb, ", "bn,cadiag,mb,md"),
    ],
)
def test_choices(before, expected):
    assert ",".join(sorted(choice.text for choice in complete(before, VOCABULARY))) == expected


def test_typing_the_tour_offers_each_name_where_it_is_used_and_never_fails(tour):
    text = tour.read_text(encoding="utf-8")
    vocabulary, lines = kbdsl.load(tour).vocabulary, text.split("\n")
    for mention in mentions(parse(text), vocabulary):
        line, end = mention.place.line - 1, mention.place.column + mention.place.length - 1
        if not mention.declares and not lines[line].startswith(".", end):
            before = "\n".join([*lines[:line], lines[line][: end - 1]])
            offered = {
                (before[: len(before) - c.typed] + c.text) for c in complete(before, vocabulary)
            }
            assert before + lines[line][end - 1] in offered
    for stop in re.finditer(r"\b|[{(\"]", text):
        source = parse(text[: stop.end()])
        kb, _ = analyse(source)
        complete(source.text, kb.vocabulary)
        assert all(symbol.start <= symbol.place <= symbol.end for symbol in outline(source))
    for mention in mentions(source, vocabulary):
        assert mention.name.removeprefix(STAGE) in describe(kb, mention)
