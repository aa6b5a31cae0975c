"""A language and compiler for diagnostic knowledge bases.

>>> import kbdsl
>>> model = kbdsl.compile(kbdsl.load("examples/tour.kb"), "bn")
>>> model.diagnose({"cytology": True}).probabilities["cancer"]
1.0
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbdsl.api import *  # noqa: F403

# Each name is imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "kbdsl.api": (
        "load loads check compile models load_model save_model read_cases evaluate simulate"
    ),
    "kbdsl.cases.table": "Case Cases",
    "kbdsl.cases.writing": "write_cases",
    "kbdsl.cases.duplicates": "CaseWarning",
    "kbdsl.tools.screening": "screen",
    "kbdsl.diagnostics": "Diagnostic KbdslError KbError CaseError UsageError",
    "kbdsl.ir.knowledge": "KnowledgeBase",
    "kbdsl.backends.model": "Model",
    "kbdsl.backends.results": "Result",
    "kbdsl.evaluation": "Evaluation",
    "kbdsl.acquire.learn": "learn Learned",
    "kbdsl.acquire.hpo": "import_hpo Imported",
    "kbdsl.tools.testing": "run_tests",
    "kbdsl.tools.diff": "diff",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'kbdsl' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
