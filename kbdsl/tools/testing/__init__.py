"""Runs the `test` blocks of a knowledge base on its back ends."""

from kbdsl.tools.testing.reports import Report, Trial
from kbdsl.tools.testing.runner import run_tests

__all__ = ["Report", "Trial", "run_tests"]
