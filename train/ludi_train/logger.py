"""A run's figures: `progress.csv`, TensorBoard's events, and the learning curve."""

import csv
import io
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from ludi_envs.io.storage import atomic_write, write_text
from ludi_train.run_folder import (
    CURVE_FILE,
    LOG_FILE,
    STEPS,
    TENSORBOARD_FOLDER,
    Row,
    read_progress,
)


class RunLog:
    """One row an update. Opening it at a step drops the rows that a killed run wrote past it."""

    def __init__(self, folder: Path, resumed_at: int | None) -> None:
        self._path = folder / LOG_FILE
        earlier = read_progress(folder) if resumed_at is not None else []
        self.rows = [row for row in earlier if row[STEPS] <= (resumed_at or 0)]
        self._rewrite()
        first_step = 0 if resumed_at is None else resumed_at + 1
        self._tensorboard = SummaryWriter(str(folder / TENSORBOARD_FOLDER), purge_step=first_step)

    def add(self, steps: int, figures: Row) -> None:
        self.rows.append(row := {STEPS: steps, **figures})
        if row.keys() <= set(self._columns):
            with self._path.open("a", newline="", encoding="utf-8") as file:
                csv.DictWriter(file, self._columns).writerow(row)
        else:
            self._rewrite()
        for name, value in figures.items():
            self._tensorboard.add_scalar(name, value, steps)

    def close(self) -> None:
        self._tensorboard.close()

    def _rewrite(self) -> None:
        self._columns = list({STEPS: None} | {name: None for row in self.rows for name in row})
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(self.rows)
        write_text(self._path, text.getvalue())


def plot_curve(folder: Path, rows: list[Row], title: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()

    def series(name: str) -> list[list[float]]:
        return [[row[column] for row in rows if name in row] for column in (STEPS, name)]

    axes.plot(*series("rollout/ep_rew_mean"), color="0.7", linewidth=0.8, label="in training")
    evaluated = {name: None for row in rows for name in row if name.endswith("/mean")}
    for index, name in enumerate(evaluated):
        stem = name.removesuffix("/mean")
        label = "evaluated " + stem.removeprefix("eval/").replace("vs_", "against ", 1)
        steps, means = series(name)
        axes.plot(steps, means, marker="os^Dv"[index % 5], markersize=4, label=label)
        axes.fill_between(steps, series(f"{stem}/low")[1], series(f"{stem}/high")[1], alpha=0.2)
    axes.set(title=title, xlabel="steps", ylabel="episode return")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with atomic_write(folder / CURVE_FILE) as file:
        figure.savefig(file, format="png")
