"""Runs the manual. In the order of the page, a block fenced as

- `kb NAME` or `csv NAME` is saved under that name, and a bare `kb` block must load;
- `console` has commands after `$`, each followed by its output, where `...` stands for anything;
- `pycon` is a doctest.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kbdsl

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("tutorial", "language", "backends", "python")),
    *(f"docs/{name}.md" for name in ("cases", "exports", "book")),
]
BLOCK = re.compile(r"^```(\w+) ?([\w./-]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page(page, cli, write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    shutil.copytree(ROOT / "examples", "examples")
    names, ran = {}, 0
    for language, name, text in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if name:
            write(name, text)
        elif language == "kb":
            kbdsl.loads(text)
        elif language == "console":
            for command, shown in re.findall(r"^\$ kbdsl (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                output = cli(*shlex.split(command)).output
                assert doctest.OutputChecker().check_output(shown, output, FLAGS), output
                ran += 1
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
            failed, tried = doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False)
            assert not failed
            names, ran = test.globs, ran + tried
    assert ran


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(p.relative_to(ROOT) for p in ROOT.glob("docs/*.md"))], ids=str
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", (ROOT / page).read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
