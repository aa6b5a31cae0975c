"""What each figure shows. Margins are fixed, since fitting them doubles the time to draw."""

from collections.abc import Callable, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kbdsl.diagnostics import printable
from kbdsl.evaluation.records import CRITERIA, Interval, Measures
from kbdsl.evaluation.statistics import Z
from kbdsl.evaluation.summary import Evaluation
from kbdsl.evaluation.wording import number

INK, GREY = "#1c2530", "#5b6673"
COLOURS = {"mb": "#e08a1e", "md": "#9467bd", "bn": "#1170b8", "cadiag": "#1b9e77"}
_DASHES: dict[str, Any] = {"mb": (0, (4, 1.5)), "md": (0, (1.2, 1.2)), "bn": "-", "cadiag": "-."}
_WIDTH = 11  # inches
_RANK_BINS = {"1": 1, "2": 2, "3": 3, "4–5": 5, "6–10": 10, "11–100": 100, "> 100": 2**62}
MOST_CONFUSED = 18  # diseases in a confusion matrix


def _panels(count: int, height: float, **margins: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((_WIDTH, height))
    layout = {"left": 0.055, "right": 0.99, "top": 0.88, "bottom": 0.15, "wspace": 0.2} | margins
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=layout)[0])


def _short(text: str, most: int) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def _not_defined(axes: Axes) -> None:
    axes.text(0.5, 0.6, "not defined", color=GREY, ha="center", transform=axes.transAxes)


def summary(evaluation: Evaluation) -> Figure:
    """Li and Haug's Figure 1."""
    scored = [backend for backend in evaluation.backends if backend != "cadiag"]
    figure, panels = _panels(3 if scored else 1, 3.7, left=0.04, top=0.89, bottom=0.22, wspace=0.16)
    _bars(panels[0], evaluation, evaluation.backends, lambda r: (r.ner, r.ner_interval))
    panels[0].set(title="Accuracy: NER (best 1)", ylim=(0, 1.02))
    if scored:
        values = _bars(panels[1], evaluation, scored, lambda r: (r.q5, None))
        panels[1].set_title("Reliability: Q5 (best within the band)")
        _band(panels[1], values)
        _bars(panels[2], evaluation, scored, lambda r: (r.quadratic, r.quadratic_interval))
        panels[2].set(title="Discriminating power: quadratic score (best 0)", ylim=(0, None))
    keys = [Patch(color=COLOURS[name], label=name.upper()) for name in evaluation.backends]
    figure.legend(handles=keys, loc="lower center", ncols=4, handlelength=1, columnspacing=2.5)
    return figure


def _bars(
    axes: Axes,
    evaluation: Evaluation,
    backends: Sequence[str],
    measure: Callable[[Measures], tuple[float | None, Interval | None]],
) -> list[float]:
    stages, width, drawn = evaluation.distinct_stages, 0.78 / max(len(backends), 2), []
    for place, stage in enumerate(stages):
        for order, backend in enumerate(backends):
            x = place + (order - (len(backends) - 1) / 2) * width
            value, bounds = measure(evaluation.result(backend, stage))
            if value is not None:
                axes.bar(x, value, width * 0.9, color=COLOURS[backend])
                drawn.append(value)
            if bounds:
                axes.plot([x, x], bounds, color=INK, linewidth=0.9)
    if not drawn:
        _not_defined(axes)
    room = max(48 // len(stages), 6)
    titles = (printable(evaluation.stage_title(stage)) for stage in stages)
    labels = ["\n".join(wrap(title, room, max_lines=3, placeholder="…")) for title in titles]
    axes.set_xticks(range(len(stages)), labels)
    axes.set_xlim(-0.55, len(stages) - 0.45)
    axes.grid(axis="y")
    return drawn


def _band(axes: Axes, values: list[float]) -> None:
    """Marks the reliable range, on a scale that keeps it visible beside huge values."""
    axes.axhspan(-Z, Z, color="#dcefe2", zorder=0)
    axes.axhline(0, color=GREY, linewidth=0.7)
    low, high = min([-3, *values]), max([3, *values])
    if high - low > 30:
        axes.set_yscale("symlog", linthresh=Z, linscale=0.4)
        powers = 10.0 ** np.arange(1, 16, 1 if high - low < 1e5 else 3)
        ticks = [t for t in (*-powers, -Z, Z, *powers) if 2 * low <= t <= 2 * high]
        axes.set_yticks(ticks, [f"{tick:.4g}".replace("-", "−") for tick in ticks])
        axes.minorticks_off()
        axes.set_ylim(2 * low, 2 * high)
    else:
        axes.set_ylim(1.1 * low, 1.1 * high)


def ranks(results: Sequence[Measures]) -> Figure:
    """Adlassnig and Scheithauer's Figures 1 and 2."""
    figure, panels = _panels(len(results), 2.6, top=0.85, bottom=0.19, wspace=0.06)
    worst = max(max(result.ranks, default=1) for result in results)
    shown = 1 + sum(last < worst for last in _RANK_BINS.values())
    labels, lasts = [*list(_RANK_BINS)[:shown], "none"], list(_RANK_BINS.values())[:shown]
    for axes, result in zip(panels, results):
        counts = [*np.diff([0, *map(result.within, lasts)]).tolist(), result.unranked]
        bars = axes.bar(labels, counts, color=[*[COLOURS[result.backend]] * shown, "#aab2bd"])
        axes.bar_label(bars, [f"{n:,}" if n else "" for n in counts], padding=2, fontsize=8)
        axes.set(title=result.backend.upper(), xlabel="Rank", yticks=[])
        axes.set_ylim(0, 1.1 * max(result.diagnoses, 1))
        axes.tick_params(labelsize=9 if shown < 6 else 7.5)
        axes.spines["left"].set_visible(False)
    panels[0].set_ylabel("True diagnoses")
    return figure


def _unit_square(axes: Axes, title: str, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color="#aab2bd", linewidth=0.8)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set_aspect("equal")
    axes.grid()


def roc(results: Sequence[Measures]) -> Figure:
    figure, panels = _panels(2, 4.7, top=0.92, bottom=0.1, left=0.08, right=0.95)
    for axes, criterion in zip(panels, CRITERIA):
        title = f"Criterion “{criterion}”"
        _unit_square(axes, title, "False positive ratio (1 − specificity)", "Sensitivity")
        curves = {r.backend: r.roc[criterion] for r in results if r.roc[criterion].curve}
        for backend, found in curves.items():
            colour, label = COLOURS[backend], f"{backend.upper()}  {number(found.area)}"
            axes.plot(*zip(*found.curve), color=colour, linestyle=_DASHES[backend], label=label)
            if best := found.best:
                at = 1 - (best.specificity or 0), best.sensitivity or 0
                axes.plot(*at, "o", color=colour, markeredgecolor="white", markersize=7, zorder=3)
        if curves:
            axes.legend(title="Area", loc="lower right", alignment="left", handlelength=2.6)
        else:
            _not_defined(axes)
    return figure


def calibration(results: Sequence[Measures]) -> Figure:
    figure, panels = _panels(len(results), 3.7, top=0.9, bottom=0.13)
    for axes, result in zip(panels, results):
        title = f"{result.backend.upper()}: Q5 {number(result.q5, 2)}"
        _unit_square(axes, title, "Stated probability", "Share that is true")
        bins, colour = result.calibration, COLOURS[result.backend]
        x, y = [each.predicted for each in bins], [each.observed for each in bins]
        axes.vlines(x, *zip(*(each.interval for each in bins)), color=colour, alpha=0.35)
        axes.plot(x, y, "o-", color=colour, markeredgecolor="white", markersize=6, linewidth=1.2)
    return figure


def confusion(evaluation: Evaluation) -> Figure:
    """On the complete data. Of many diseases, those most often missed."""
    results = evaluation.at(None)
    rows = [row for row in zip(*(result.diseases for result in results)) if row[0].cases]
    rows = sorted(rows, key=lambda row: sum(d.hits - d.cases for d in row))[:MOST_CONFUSED]
    rows.sort(key=lambda row: -row[0].cases)
    names, size = [row[0].name for row in rows], len(rows)
    across = min(len(results), 4 if size <= 8 else 2)
    down, side = -(-len(results) // across), min(8.5 / across, 0.45 * (size + 2))
    height = down * (side * size / (size + 2) + 0.7)
    figure = Figure((_WIDTH, height))
    layout = {"left": 0.22, "right": 0.22 + across * side / _WIDTH, "wspace": 0.05, "hspace": 0.18}
    layout |= {"top": 1 - 0.35 / height, "bottom": 0.4 / height}
    panels = figure.subplots(down, across, squeeze=False, gridspec_kw=layout).ravel()
    titles = [f"{_short(evaluation.title(name), 36)}  {n}" for n, name in enumerate(names, 1)]
    for place, (axes, result) in enumerate(zip(panels, results)):
        counts = np.zeros((size, size + 2), np.intp)
        for line, own in enumerate(row[place] for row in rows):
            counts[line, :size] = [own.confused_with.get(name, 0) for name in names]
            counts[line, line], taken = own.hits, sum(own.confused_with.values())
            counts[line, size] = own.hits + taken - counts[line].sum()
            counts[line, size + 1] = own.cases - own.hits - taken
        _matrix(axes, counts, result.backend, titles if place % across == 0 else [])
    for axes in panels[len(results) :]:
        axes.set_visible(False)
    return figure


def _matrix(axes: Axes, counts: Any, backend: str, titles: list[str]) -> None:
    size, shares = len(counts), counts / counts.sum(axis=1, keepdims=True)
    shades = LinearSegmentedColormap.from_list("", ["#f4f6f8", COLOURS[backend]])
    axes.pcolormesh(shares**0.6, cmap=shades, vmin=0, vmax=1, edgecolor="white", linewidth=0.8)
    for line, column in zip(*counts.nonzero()):
        count = counts[line, column]
        text = str(count) if count < 1000 else f"{count / 1000:.0f}k"
        colour = "white" if shares[line, column] > 0.6 else INK
        axes.text(column + 0.5, line + 0.54, text, color=colour, size=7.5, ha="center", va="center")
    axes.set_xticks(np.arange(size + 2) + 0.5, [*map(str, range(1, size + 1)), "…", "–"], size=8)
    axes.set_yticks(np.arange(len(titles)) + 0.5, titles, size=8)
    axes.set(title=backend.upper(), ylim=(size, 0), frame_on=False)
