"""How well each back end diagnoses cases whose diagnoses are known."""

from kbdsl.evaluation.evaluator import evaluate
from kbdsl.evaluation.records import Comparison, Measures
from kbdsl.evaluation.summary import Evaluation

__all__ = ["Comparison", "Evaluation", "Measures", "evaluate"]
