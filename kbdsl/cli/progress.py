"""Progress on standard error, for work that turns out to be slow. Quick work shows nothing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 1.0  # seconds


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows `doing` while the block runs. Yields a function that counts finished items.

    Nothing else may write to the terminal meanwhile, except through `sys.stderr`.
    """
    done = 0
    finished = threading.Event()

    def advance(count: int) -> None:
        nonlocal done
        done += count

    def show() -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = (TextColumn(doing, markup=False), BarColumn(), "{task.fields[count]}")
        console = Console(stderr=True)
        with Progress(
            *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task("", total=total, count="")
            while not finished.wait(0.1):
                bar.update(task, completed=done, count=f"{done:,}" if done else "")

    with ExitStack() as stack:
        if sys.stderr.isatty():
            thread = threading.Thread(target=show, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(finished.set)
        yield advance
