"""What to examine next, in the terminal."""

from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len, set_cell_size

from kbdsl.backends.questions import Suggestion
from kbdsl.backends.results import Result
from kbdsl.cli.differential import percent
from kbdsl.diagnostics import listing, printable
from kbdsl.ir.vocabulary import Vocabulary

_WIDEST = 44  # of the column of findings


def what_next(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        yield from suggestion_lines(result, result.suggestions())


def suggestion_lines(result: Result, suggestions: Sequence[Suggestion]) -> Iterator[str]:
    vocabulary = result.model.vocabulary
    heading = "Examine next" if suggestions else "Nothing left to examine would tell more"
    yield ""
    yield click.style(heading, bold=True) + click.style(f" [{result.backend.upper()}]", dim=True)
    titles = [printable(vocabulary.title(each.name)) for each in suggestions]
    width = min(max(map(cell_len, titles), default=0), _WIDEST)
    for number, (title, each) in enumerate(zip(titles, suggestions), 1):
        padded = set_cell_size(title, max(width, cell_len(title)))
        details = printable("; ".join(_details(vocabulary, each)))
        yield f"{number:3}  {padded}  {click.style(details, dim=True)}"


def _details(vocabulary: Vocabulary, suggestion: Suggestion) -> Iterator[str]:
    def titles(names: Sequence[str]) -> str:
        return listing(map(vocabulary.title, names), most=2)

    bits = suggestion.information
    if bits is not None:
        yield f"{bits:.2f} bits" if bits >= 0.005 else "<0.01 bits"
    if suggestion.cost is not None:
        yield f"cost {suggestion.cost:,g}"
    likeliest = sorted(suggestion.predictions.items(), key=lambda item: -item[1])[:3]
    if likeliest:
        yield ", ".join(
            f"{name.partition('.')[2] or 'present'} {percent(chance)}" for name, chance in likeliest
        )
    if suggestion.confirms:
        yield f"could confirm {titles(suggestion.confirms)}"
    if suggestion.excludes:
        yield f"could exclude {titles(suggestion.excludes)}"
    if suggestion.about and not likeliest:
        yield f"{'could support' if bits is None else 'bears on'} {titles(suggestion.about[:2])}"
    if suggestion.through:
        yield f"needed for {titles(suggestion.through)}"
