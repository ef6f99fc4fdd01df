"""Learning curves as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ludi_envs.io.storage import atomic_write
from ludi_train.checkpoint import Row
from ludi_train.run_folder import STEPS

_MARKERS = "os^DvPX"
_MAX_COLUMNS = 3


class Curve(NamedTuple):
    label: str
    steps: Sequence[float]
    means: Sequence[float]
    lows: Sequence[float]
    """With `highs`, the ends of the band; empty where there is none."""
    highs: Sequence[float]


def plot_run(path: Path, rows: list[Row], title: str) -> None:
    """One run's returns, in training and against each opponent."""

    def series(name: str) -> list[list[float]]:
        return [[row[column] for row in rows if name in row] for column in (STEPS, name)]

    figure, (axes,) = _figure(1, (7, 4))
    if (in_training := series("rollout/ep_rew_mean"))[0]:
        axes.plot(*in_training, color="0.7", linewidth=0.8, label="in training")
    names = {name: None for row in rows for name in row}
    stems = [
        n.removesuffix("/mean") for n in names if n.startswith("eval/") and n.endswith("/mean")
    ]
    curves = []
    for stem in stems:
        label = "evaluated " + stem.removeprefix("eval/").replace("vs_", "against ", 1)
        steps, means = series(f"{stem}/mean")
        curves.append(
            Curve(label, steps, means, series(f"{stem}/low")[1], series(f"{stem}/high")[1])
        )
    _draw(axes, title, "episode return", curves)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def plot_methods(path: Path, panels: Mapping[str, Sequence[Curve]]) -> None:
    """A panel under each title."""
    figure, every_axes = _figure(len(panels), (7, 4.4) if len(panels) == 1 else (5.2, 3.8))
    for axes, (title, curves) in zip(every_axes, panels.items(), strict=True):
        _draw(axes, title, "mean return in evaluation", curves)
    if any(curve.lows for curves in panels.values() for curve in curves):
        note = "Lines are means across seeds, and bands are their 95% intervals."
        figure.supxlabel(note, fontsize="small", color="0.35")
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def _figure(panels: int, size: tuple[float, float]) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    columns = 2 if panels == 4 else min(panels, _MAX_COLUMNS)
    rows = -(-panels // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=150, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def _draw(axes: Any, title: str, measure: str, curves: Sequence[Curve]) -> None:
    from matplotlib.ticker import EngFormatter

    for index, curve in enumerate(curves):
        style = {"marker": _MARKERS[index % len(_MARKERS)], "markevery": 1 + len(curve.steps) // 25}
        (line,) = axes.plot(curve.steps, curve.means, markersize=4, label=curve.label, **style)
        if len(curve.lows) == len(curve.steps):
            band = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
            axes.fill_between(curve.steps, curve.lows, curve.highs, **band)
    axes.set(xlabel="steps", ylabel=measure)
    axes.set_title(title, parse_math=False, wrap=True, fontsize="medium")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    # Set afterwards, since matplotlib hides a label that starts with _ and typesets one with $.
    legend = axes.legend(axes.lines, ["."] * len(axes.lines), fontsize="small")
    for text, line in zip(legend.get_texts(), axes.lines, strict=True):
        text.set(text=line.get_label(), parse_math=False)
