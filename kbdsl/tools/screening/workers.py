"""One function over many chunks, in order and only a few at a time: here, on cores or on Dask."""

import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from kbdsl.cases.table import chunks
from kbdsl.diagnostics import KbdslError, UsageError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_AHEAD = 4  # chunks for each worker, which bounds the memory however slowly results are taken
_CONNECT_SECONDS = 10
_worker = threading.local()


def spread(
    work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int, scheduler: str | None
) -> Generator[Outcome]:
    """Like `map`. `jobs` counts as in joblib, so that -1 is every core."""
    if jobs == 0 or (scheduler and jobs != 1):
        raise UsageError("`jobs` is a number of cores, or -1 for all; and not for a scheduler")
    if jobs == 1 and not scheduler:
        yield from map(work, items)
        return
    # The work holds the models. As an array, it reaches each worker once.
    parcel = np.frombuffer(pickle.dumps(work), np.uint8)
    key = os.urandom(16).hex()
    # As bytes, or joblib would keep a file for each large array, and Dask search every cell.
    packed = map(pickle.dumps, items)
    if scheduler:
        yield from _on_dask(key, parcel, packed, scheduler)
    else:
        yield from _on_cores(key, parcel, packed, jobs)


def _run(key: str, parcel: Any, item: bytes) -> Any:
    if getattr(_worker, "key", None) != key:
        _worker.work, _worker.key = pickle.loads(parcel), key
    return _worker.work(pickle.loads(item))


def _on_cores(key: str, parcel: Any, items: Iterable[Any], jobs: int) -> Iterator[Any]:
    from joblib import Parallel, cpu_count, delayed, effective_n_jobs

    jobs = min(effective_n_jobs(jobs), max(cpu_count(), 2))
    options = {"return_as": "generator", "batch_size": 1}
    try:
        with Parallel(jobs, **options) as parallel:
            with _interrupts_ignored():  # for good in the workers that this starts
                running = parallel([delayed(int)()])
            try:
                list(running)
                # joblib would run ahead without bounds. A window is read while the last one runs.
                for window in chunks(items, _AHEAD * jobs):
                    yield from chain(running)  # bare, it would be closed before `finally`
                    running = parallel([delayed(_run)(key, parcel, item) for item in window])
                yield from chain(running)
            finally:
                _abandon(running)
    except BrokenExecutor as error:
        raise KbdslError("a worker died, perhaps for lack of memory; try fewer jobs") from error


def _abandon(running: Generator[Any]) -> None:
    """Ends unfinished work quietly: joblib warns of it, and its thread may trip over a task."""
    hook, threading.excepthook = threading.excepthook, lambda _: None
    try:
        with warnings.catch_warnings(action="ignore"):
            running.close()
    finally:
        threading.excepthook = hook


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """A signal may reach the workers too, but ending them is left to this process.

    Each would print a traceback on Ctrl-C, and one that dies amid a result hangs joblib.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGINT)):
                stack.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield


def _on_dask(key: str, parcel: Any, items: Iterable[Any], address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError("a scheduler needs Dask: pip install 'kbdsl[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KbdslError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            shared = client.scatter(parcel, broadcast=True, hash=False)
            ahead = _AHEAD * max(1, sum(client.nthreads().values()))
            pending = deque[Any]()
            for item in items:
                pending.append(client.submit(_run, key, shared, item, pure=False))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except (KilledWorker, CancelledError, TimeoutError) as error:
            raise KbdslError(f"the cluster at {address} failed: {error}") from error
