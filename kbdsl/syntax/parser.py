"""Text to syntax tree, going on past mistakes."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from kbdsl.diagnostics import Diagnostic, Place
from kbdsl.files import cache_folder, collector_paused
from kbdsl.syntax.builder import Builder
from kbdsl.syntax.messages import describe
from kbdsl.syntax.tree import Declaration, Source

MAX_ERRORS = 200  # in one file
_MAX_RETRIES = 25  # of one declaration

_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|[“„”][^"“”\n]*["“”]|#[^\n]*')
_GOES_ON = re.compile(r"(,|=|\band|\bor)$", re.IGNORECASE)
# Lines that can only start a declaration, even where a `}` is missing above them.
_HEADER = re.compile(
    r'\s*((finding|disease|cluster|rule)\s+\w+\s*(["{=]|$)|(test|include)\s*"|stage\s+\w+\s*"'
    r"|(at\s+most|exactly)\s+one\s+of\b)",
    re.IGNORECASE,
)


class LineJoiner(PostLex):
    """Drops the line ends that do not end a statement."""

    always_accept = ("_END",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, previous = 0, ""
        for token in stream:
            kind = token.type
            if kind == "_END":
                if token[0] == "\n" and (depth or previous in ("_COMMA", "_EQUALS", "AND", "OR")):
                    continue
            elif kind == "_LEFT":
                depth += 1
            elif kind == "_RIGHT":
                depth -= 1
            previous = kind
            yield token


def grammar() -> str:
    return files("kbdsl.grammars").joinpath("kb.lark").read_text(encoding="utf-8")


@cache
def lark_parser() -> Lark:
    # Lark checks the cache against the grammar and its own version, and rebuilds a broken one.
    tables = cache_folder() / f"grammar-{sys.implementation.cache_tag}"
    return Lark(
        grammar(), parser="lalr", postlex=LineJoiner(), transformer=Builder(), cache=str(tables)
    )


def plain(text: str) -> str:
    """The text that places refer to: no byte-order mark, and one kind of line end."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def tokens(text: str) -> Iterator[Token]:
    """The tokens of plain text, up to an `UnexpectedInput` at the first mistake."""
    session = lark_parser().parse_interactive(text)
    yield from session.iter_parse()
    session.feed_eof()


def parse(text: str, file: str = "<text>") -> Source:
    """Never raises: what cannot be read is reported and skipped."""
    text = plain(text)
    with collector_paused():
        try:
            declarations = lark_parser().parse(text)
        except UnexpectedInput:
            return _parse_piecewise(text, file)
    return Source(file, text, tuple(declarations))  # type: ignore[arg-type]


def comments(text: str) -> Iterator[tuple[int, int, str]]:
    """The line, column and text of each comment."""
    for number, line in enumerate(text.split("\n"), 1):
        if "#" in line:
            for match in _STRING_OR_COMMENT.finditer(line):
                if match[0].startswith("#"):
                    yield number, match.start() + 1, match[0]


def _parse_piecewise(text: str, file: str) -> Source:
    """Parses each declaration alone, again without each bad statement: one message a mistake."""
    declarations: list[Declaration] = []
    errors: list[Diagnostic] = []
    skipped: set[str] = set()
    for line, piece in _pieces(text):
        if len(errors) >= MAX_ERRORS:
            message = f"stopped reading after {MAX_ERRORS} syntax errors"
            errors.append(Diagnostic("limit", message, Place(file, line)))
            return Source(file, text, (), tuple(errors), frozenset(re.findall(r"\w+", text)))
        words = re.findall(r"\w+", _masked(piece))
        for _ in range(_MAX_RETRIES):
            session = lark_parser().parse_interactive(piece)
            session.lexer_thread.state.line_ctr.line = line  # type: ignore[union-attr]
            try:
                declarations += session.resume_parse()
                words = []
                break
            except UnexpectedInput as error:
                at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
                offset = len(piece) if at_end else error.pos_in_stream or 0
                masked = _masked(piece)
                errors.append(describe(piece, masked, offset, session.accepts(), file, line))
                start, end = _statement_around(masked, offset)
                statement = masked[start:end]
                if not start or "{" in statement or not statement.strip():
                    break
                skipped.update(words[:2], re.findall(r"\w+", statement))
                piece = piece[:start] + re.sub(".", " ", statement) + piece[end:]
        skipped.update(words)
    return Source(file, text, tuple(declarations), tuple(errors), frozenset(skipped))


def _masked(text: str) -> str:
    """The text with strings and comments blanked, so that their content cannot mislead."""
    return _STRING_OR_COMMENT.sub(lambda m: (" " if m[0][0] == "#" else '"') * len(m[0]), text)


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """The top-level declarations with their first lines, judged by brackets alone."""
    lines = text.split("\n")
    first, depth, goes_on = 0, 0, False
    for number, line in enumerate(_masked(text).split("\n")):
        if not (code := line.strip()):
            continue
        fresh = depth <= 0 and not goes_on and not code.startswith("{")
        if number > first and (fresh or _HEADER.match(code)):
            yield first + 1, "\n".join(lines[first:number])
            first, depth = number, 0
        depth += code.count("{") + code.count("(") - code.count("}") - code.count(")")
        goes_on = bool(_GOES_ON.search(code[-4:]))
    yield first + 1, "\n".join(lines[first:])


def _statement_around(masked: str, offset: int) -> tuple[int, int]:
    start = 0
    for match in re.finditer(r"(,|=|\band|\bor)\s*\n|([;{\n])|$|}", masked):
        if match[1]:
            continue
        if match.start() >= offset and match[0] != "{":
            return start, match.start()
        if match.start() < offset:
            start = match.end()
    return start, len(masked)
