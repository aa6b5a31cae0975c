"""`kbdsl evaluate` on 100,000 simulated cases, against limits of 20 s and 1 GiB."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.networks import NoisyOr

CASES, SECONDS, MEBIBYTES = 100_000, 20, 1024


def kbdsl(*arguments):
    """Runs a command, and gives its wall time, its CPU time and its peak memory in MiB."""
    command, start = [sys.executable, "-m", "kbdsl", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        large, small = folder / "large.kb", folder / "small.kb"
        large.write_text(NoisyOr.random(295, 1500, 6000).text())
        small.write_text(NoisyOr.random(18, 120, 300).text())

        def simulated(source, count, *options):
            path = folder / f"{Path(source).stem}-{count}.csv"
            kbdsl("simulate", source, "-n", count, "--seed", 1, *options, "-o", path)
            return source, path

        few, report = simulated("renal", 72), ("--report", folder / "report.html")
        kbdsl("evaluate", *simulated(small, 72))  # lets Numba compile
        limited = {
            f"{CASES:,} cases × 18 diseases, every stage": simulated("renal", CASES),
            f"{CASES:,} cases × 18 independent diseases": simulated(small, CASES),
        }
        runs = {
            "72 cases × 18 diseases": few,
            "  with the report": (*few, *report),
            **{title: (*files, "--format", "json") for title, files in limited.items()},
            "10,000 cases × 295 diseases": simulated(large, 10_000, "--unknown", 0.9),
            "  1,000, with the report": (*simulated(large, 1000, "--unknown", 0.9), *report),
        }
        within = True
        for title, arguments in runs.items():
            wall, cpu, memory = kbdsl("evaluate", *arguments)
            print(f"{title:46}{wall:6.1f} s {cpu:6.1f} s of CPU {memory:6.0f} MiB", flush=True)
            if title in limited:
                within &= wall < SECONDS and memory < MEBIBYTES
    print(f"{CASES:,} cases under {SECONDS} s and {MEBIBYTES} MiB: {'yes' if within else 'NO'}")
    sys.exit(not within)


if __name__ == "__main__":
    main()
