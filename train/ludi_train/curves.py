"""Learning curves as pictures."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludi_envs.io.storage import atomic_write
from ludi_train import scores
from ludi_train.config import RunConfig
from ludi_train.run_folder import STEPS, Row

_MARKERS = "os^DvPX"
_OUTCOME_COLOURS = "#4477aa", "#cccccc", "#ee7733"
_MAX_COLUMNS = 3
_WIDE, _NARROW = 56, 24  # characters in a line of text over a panel of returns, and of outcomes


class Curve(NamedTuple):
    label: str
    steps: Sequence[float]
    means: Sequence[float]
    lows: Sequence[float]
    """With `highs`, the ends of the band; empty where there is none."""
    highs: Sequence[float]


def plot_run(path: Path, rows: list[Row], config: RunConfig) -> None:
    """Draw one run's returns, and under them its wins, draws and losses against each opponent."""

    def steps_of(name: str) -> list[float]:
        return [row[STEPS] for row in rows if name in row]

    def column(name: str) -> list[float]:
        return [row[name] for row in rows if name in row]

    game, curves, panels = config.make_game(), [], {"rollout": "in training"}
    for label, opponent in config.evaluation_opponents().items():
        whom = scores.against([opponent])
        panels[scores.UNSEEN + label] = whom
        for start, deals in ((scores.UNSEEN, ""), (scores.SEEN, ", on seen deals")):
            if steps := steps_of(f"{start}{label}/mean"):
                series = (column(f"{start}{label}/{name}") for name in ("mean", "low", "high"))
                curves.append(Curve(f"evaluated {whom}{deals}", steps, *series))
    panels = {start: title for start, title in panels.items() if column(f"{start}/loss_rate")[1:]}

    figure = Figure((max(7, 2.3 * len(panels)), 6.2 if panels else 4), layout="constrained")
    if panels:
        places: Any = [["returns"] * len(panels), list(panels)]
        axes = figure.subplot_mosaic(places, height_ratios=[2, 1])
    else:
        axes = {"returns": figure.add_subplot()}
    if steps := steps_of("rollout/ep_rew_mean"):
        whom = scores.against(config.training_opponents() if game.players > 1 else [])
        style: Any = {"color": "0.7", "linewidth": 0.8, "label": f"in training, {whom}"}
        axes["returns"].plot(steps, column("rollout/ep_rew_mean"), **style)
    title = f"{game.title}, {config.method}, seed {config.seed}"
    _draw_curves(axes["returns"], title, "episode return", curves)
    for start, title in panels.items():
        _draw_outcomes(axes[start], title, rows, start)
    if panels:
        figure.legend(handles=axes[start].collections, loc="outside lower center", ncols=3)
    _save(figure, path)


def plot_methods(path: Path, panels: Mapping[str, Sequence[Curve]]) -> None:
    """Draw the curves of several methods, in a panel under each title."""
    columns = 2 if len(panels) == 4 else min(len(panels), _MAX_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    size = (7, 4.4) if len(panels) == 1 else (5.2 * columns, 3.8 * rows)
    figure = Figure(size, layout="constrained")
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_curves(axes, title, "mean return in evaluation", curves)
    if any(curve.lows for curves in panels.values() for curve in curves):
        note = "Lines are means across seeds, and bands are their 95% intervals."
        figure.supxlabel(note, fontsize="small", color="0.35")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=150)


def _draw_curves(axes: Any, title: str, measure: str, curves: Sequence[Curve]) -> None:
    for index, curve in enumerate(curves):
        style = {"marker": _MARKERS[index % len(_MARKERS)], "markevery": 1 + len(curve.steps) // 25}
        (line,) = axes.plot(curve.steps, curve.means, markersize=4, label=curve.label, **style)
        if len(curve.lows) == len(curve.steps):
            band = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
            axes.fill_between(curve.steps, curve.lows, curve.highs, **band)
    _label(axes, textwrap.fill(title, _WIDE), "medium")
    axes.set_ylabel(measure)
    axes.grid(alpha=0.3)
    # Set afterwards, since matplotlib hides a label that starts with _ and typesets one with $.
    legend = axes.legend(axes.lines, ["."] * len(axes.lines), fontsize="small")
    for text, line in zip(legend.get_texts(), axes.lines, strict=True):
        text.set(text=textwrap.fill(line.get_label(), _WIDE), parse_math=False)


def _draw_outcomes(axes: Any, title: str, rows: list[Row], start: str) -> None:
    rows = [row for row in rows if f"{start}/loss_rate" in row]
    rates = [[row[f"{start}/{name}"] for row in rows] for name in scores.OUTCOMES]
    style = {"labels": scores.OUTCOMES.values(), "colors": _OUTCOME_COLOURS}
    axes.stackplot([row[STEPS] for row in rows], rates, **style)
    _label(axes, textwrap.fill(title, _NARROW), "small")
    axes.margins(0)
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])


def _label(axes: Any, title: str, size: str) -> None:
    axes.set_title(title, parse_math=False, fontsize=size)
    axes.set_xlabel("steps")
    axes.xaxis.set_major_formatter(EngFormatter())
