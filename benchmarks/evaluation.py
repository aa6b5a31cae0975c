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
        large = folder / "large.kb"
        large.write_text(NoisyOr.random(300, 1500, 6000).text())
        many, few, wide = (folder / f"{each}.csv" for each in ("many", "few", "wide"))
        kbdsl("simulate", "renal", "-n", CASES, "--seed", 1, "-o", many)
        kbdsl("simulate", "renal", "-n", 72, "--seed", 1, "-o", few)
        kbdsl("simulate", large, "-n", 1000, "--seed", 1, "--unknown", 0.8, "-o", wide)
        kbdsl("evaluate", "renal", few)  # lets Numba compile
        report = "--report", folder / "report.html"
        runs = {
            "72 cases × 18 diseases": ("renal", few),
            "  with the report": ("renal", few, *report),
            f"{CASES:,} cases × 18 diseases, every stage": ("renal", many, "--format", "json"),
            "1,000 cases × 300 diseases, with the report": (large, wide, *report),
        }
        within = True
        for title, arguments in runs.items():
            wall, cpu, memory = kbdsl("evaluate", *arguments)
            print(f"{title:46}{wall:6.1f} s {cpu:6.1f} s of CPU {memory:6.0f} MiB", flush=True)
            if many in arguments:
                within = wall < SECONDS and memory < MEBIBYTES
    print(f"{CASES:,} cases under {SECONDS} s and {MEBIBYTES} MiB: {'yes' if within else 'NO'}")
    sys.exit(not within)


if __name__ == "__main__":
    main()
