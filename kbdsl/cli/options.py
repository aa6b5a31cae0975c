"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from kbdsl.ir.vocabulary import BACKENDS

Command = TypeVar("Command", bound=Callable[..., Any])

BACKEND = click.Choice(BACKENDS, case_sensitive=False)
SHARE = click.FloatRange(0, 1)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

backends = click.option(
    "--backend",
    "-b",
    "backends",
    type=BACKEND,
    multiple=True,
    help="Run this back end; repeat for more. Default: all that the knowledge base can feed.",
)
target = click.option(
    "--target", default="diagnosis", metavar="COLUMN", help="The column of true diagnoses."
)
threshold = click.option(
    "--threshold",
    type=SHARE,
    help="The probability from which a disease is reported (0.5), and CADIAG's ε (0.1).",
)
epsilon = click.option("--epsilon", type=SHARE, help="CADIAG's ε, if it differs from --threshold.")
prefer_present = click.option(
    "--prefer-present", is_flag=True, help="Let a present finding win over an absent ancestor."
)
ignore_unknown = click.option(
    "--ignore-unknown", is_flag=True, help="Skip names that match nothing, and list them."
)


def output(text: str) -> Callable[[Command], Command]:
    """The file that a command has to be given, as the keyword `output`."""
    return click.option("--output", "-o", type=FILE, required=True, help=text)


def settings(command: Command) -> Command:
    """The fields of `Settings` that every command which diagnoses takes, as keywords."""
    for option in (ignore_unknown, prefer_present, epsilon, threshold):
        command = option(command)
    return command


def reading(command: Command) -> Command:
    """The options of `read_cases`, as keywords."""
    for option in (
        click.option("--encoding", help="Of text files, if it is neither Unicode nor Western."),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook with the cases."),
        click.option("--id", "id_column", metavar="COLUMN", help="The column of ids, if not `id`."),
    ):
        command = option(command)
    return command
