"""Exact BN inference beside its peers, and the error of the approximation.

python -m benchmarks.inference [--peers pyAgrum,pgmpy,ProbLog] [--cases 9]
"""

import argparse
import multiprocessing
import os
import resource
import signal
import time
from contextlib import suppress
from statistics import median

import kbdsl
from benchmarks.networks import NoisyOr
from benchmarks.peers import PEERS

# Diseases, findings, links, whether findings differ in popularity; present and absent findings.
ROWS = [
    ((18, 120, 270, False), 10, 30),
    ((295, 1800, 16500, False), 10, 170),
    ((295, 1800, 16500, False), 20, 170),
    ((295, 1800, 16500, False), 30, 170),
    ((600, 4000, 40000, False), 20, 170),
    ((600, 4000, 40000, False), 30, 170),
    ((295, 1800, 16500, True), 10, 170),
    ((295, 1800, 16500, True), 20, 170),
]
PEER_BYTES, PEER_SECONDS = 6 * 2**30, 40


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def quickest(function, *arguments):
    """The result, and the best of up to five runs, as many as fit in a second."""
    runs = [timed(function, *arguments)]
    while len(runs) < 5 and sum(seconds for _, seconds in runs) < 1:
        runs.append(timed(function, *arguments))
    return runs[0][0], min(seconds for _, seconds in runs)


def _peer(name, network, case, pipe):
    os.setsid()
    resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    infer, building = quickest(PEERS[name], network, case)
    pipe.send((*quickest(infer), building))


def run_peer(name, network, case):
    """Posteriors, seconds of inference and seconds of building; or what went wrong."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_peer, args=(name, network, case, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(PEER_SECONDS) else f"over {PEER_SECONDS} s"
    except EOFError:
        return "fails within 6 GiB"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


def beside(name, network, cases, ours):
    """A peer's median time, and the median of its ratios to ours on the same cases."""
    measured = []
    for case, (probabilities, seconds) in zip(cases, ours):
        outcome = run_peer(name, network, case)
        if isinstance(outcome, str):
            return outcome
        posteriors, inferring, building = outcome
        assert all(abs(probabilities[d] - p) < 1e-6 for d, p in posteriors.items()), name
        measured.append((inferring, inferring / seconds, (inferring + building) / seconds))
        if sum(each[0] for each in measured) > PEER_SECONDS / 4:
            break
    inferring, ratio, with_building = map(median, zip(*measured))
    return f"{inferring * 1e3:,.1f} ms: {ratio:,.0f}× ({with_building:,.0f}×)"


def load(shape):
    *size, popular = shape
    network = NoisyOr.random(*size, seed=1, popular=popular)
    model = kbdsl.compile(kbdsl.loads(network.text()), "bn")
    model.diagnose(network.case(5, 5, seed=999))
    return network, model


def exact_table(peers, count):
    print(f"| network | present | exact | kbdsl, median (most) | {' | '.join(peers)} |")
    print("|---" * (4 + len(peers)) + "|")
    for shape, present, absent in ROWS:
        network, model = load(shape)
        cases = [network.case(present, absent, seed=seed) for seed in range(count)]
        exact = sum(model.diagnose(case).exact for case in cases)
        ours = [quickest(lambda c, m=model: m.diagnose(c).probabilities, case) for case in cases]
        times = [seconds * 1e3 for _, seconds in ours]
        cells = [
            "{:,} × {:,}, {:,}".format(*shape) + ", popular" * shape[3],
            present,
            f"{exact}/{count}",
            f"{median(times):,.2f} ms ({max(times):,.1f})",
            *(beside(name, network, cases, ours) for name in peers),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:,.0f} MiB")


def approximation_table(count):
    print("| network | present | median time | largest error | largest estimate | within it |")
    print("|---" * 6 + "|")
    for shape, present, absent in [
        *ROWS[2:4],
        ROWS[7],
        (ROWS[3][0], 60, 170),
        (ROWS[7][0], 40, 170),
    ]:
        network, model = load(shape)
        times, errors, margins = [], [], []
        for seed in range(count):
            case = network.case(present, absent, seed=100 + seed)
            exact, seconds = timed(model.diagnose, case)
            found = exact
            if exact.exact:  # force the approximation, to see how far off it is
                budget, model.budget = model.budget, 0.0
                (found, seconds), model.budget = timed(model.diagnose, case), budget
                gaps = (abs(p - found.probabilities[d]) for d, p in exact.probabilities.items())
                errors.append((max(gaps), found.margin))
            times.append(seconds)
            margins.append(found.margin)
        largest = f"{max(errors)[0]:.4f}" if errors else "past the budget"
        within = f"{sum(error <= margin for error, margin in errors)}/{len(errors)}"
        name = "{:,} × {:,}".format(*shape) + ", popular" * shape[3]
        cells = name, present, f"{median(times):.2f} s", largest, f"{max(margins):.4f}", within
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--cases", type=int, default=9)
    options = parser.parse_args(arguments)
    print("A peer's time is for inference alone; in brackets, the ratio if building counts too.")
    exact_table([name for name in options.peers.split(",") if name], options.cases)
    approximation_table(options.cases)


if __name__ == "__main__":
    main()
