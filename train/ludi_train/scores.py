"""Reading the evaluations in a run's log, and putting them in words."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ludi_agents.specs import change_texts, parse_spec
from ludi_envs.configs import set_flags
from ludi_envs.errors import printable
from ludi_envs.game import Game
from ludi_train.config import RunConfig
from ludi_train.run_folder import BEST_FOLDER, SCORE, STEPS, Row, agent_spec

# How the log's columns begin: for unseen deals, and for the deals that the run trains on.
UNSEEN, SEEN = "eval/", "eval/seen/"
OUTCOMES = {"win_rate": "wins", "draw_rate": "draws", "loss_rate": "losses"}


def averaged(rows: Sequence[Row], labels: Iterable[str], name: str, start: str = UNSEEN) -> Any:
    """A figure's mean over some evaluations and some opponents, or `None` if one lacks it."""
    values: list[Any] = [row.get(f"{start}{label}/{name}") for label in labels for row in rows]
    return None if None in values else fmean(values)


def side_figures(rows: Sequence[Row], labels: Collection[str]) -> dict[str, float | None]:
    """What is given beside a mean return: the outcomes, and the return on seen deals."""
    rates = {name: averaged(rows, labels, name) for name in OUTCOMES}
    return rates | {"seen_mean": averaged(rows, labels, "mean", SEEN)}


def best_of(rows: Sequence[Row]) -> Row:
    """The evaluation of `best/`. Of equal scores, the latest counts."""
    return max((row for row in reversed(rows) if SCORE in row), key=lambda row: row[SCORE])


def against(opponents: Iterable[Any]) -> str:
    """The words for some opponents. Each is a spec, a list of them for a table, or `None`."""
    typed = change_texts([each for each in opponents if each], _typed)
    names = [" with ".join(each) if isinstance(each, list) else each for each in typed]
    return printable("against " + " and ".join(names)) if names else "alone"


def details(figures: Mapping[str, Any]) -> list[str]:
    """The words for `side_figures`, as far as they are known."""
    known = (name for name in OUTCOMES if figures.get(name) is not None)
    words = [f"{figures[name]:.0%} {OUTCOMES[name]}" for name in known]
    if figures.get("seen_mean") is not None:
        words.append(f"{figures['seen_mean']:.3f} on seen deals")
    return words


def evaluation_text(row: Row, config: RunConfig) -> str:
    """An evaluation in one line, with the opponent of each figure."""
    parts = []
    for label, opponent in config.evaluation_opponents().items():
        if (mean := row.get(f"{UNSEEN}{label}/mean")) is not None:
            words = details(side_figures([row], [label]))
            parts.append(", ".join([f"return {mean:.3f} {against([opponent])}", *words]))
    if len(parts) != 1:
        parts.insert(0, f"score {row[SCORE]:.3f}")
    return "; ".join(parts)


def summary(folder: Path, config: RunConfig, rows: Sequence[Row]) -> str:
    """A run's first, best and last evaluation, and the command that measures it on new deals."""
    lines, model = [], folder
    if evaluations := [row for row in rows if SCORE in row]:
        chosen = {"first": evaluations[0], "best": best_of(evaluations), "last": evaluations[-1]}
        for name, row in chosen.items():
            lines.append(f"{name}, at step {row[STEPS]:,.0f}: {evaluation_text(row, config)}")
        model = folder / BEST_FOLDER
    return "\n".join([*lines, f"next: {printable(_evaluate_command(model, config))}"])


def chosen_rules(game: Game) -> dict[str, Any]:
    """The rule options that are not at their defaults."""
    usual = type(game)({}).options
    return {key: value for key, value in game.options.items() if value != usual[key]}


def _evaluate_command(model: Path, config: RunConfig) -> str:
    opponent, *_ = change_texts(list(config.evaluation_opponents().values()), _typed)
    keywords = {"opponent": opponent, "seat": config.env_kwargs.get("seat")}
    settings = chosen_rules(config.make_game())
    settings |= {key: value for key, value in keywords.items() if value is not None}
    words = ["ludi", "evaluate", config.env, agent_spec(model, config)]
    return shlex.join(words + set_flags(settings))


def _typed(spec: str) -> str:
    """A config's spec as the user would type it in the working folder."""
    return str(parse_spec(spec).seen_from(Path.cwd()))
