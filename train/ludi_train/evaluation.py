"""Evaluating a learner as it trains, on games of their own."""

import re
from pathlib import PurePath
from typing import Any

import numpy as np

from ludi_agents.networks.agent import NetworkAgent
from ludi_agents.networks.model import Model
from ludi_agents.specs import parse_spec
from ludi_arena import evaluate
from ludi_envs.game import Game
from ludi_envs.seating import build_agent
from ludi_train.config import TrainConfig
from ludi_train.run_folder import SCORE


class Evaluation:
    """Plays the same deals every time, so that two evaluations differ only by the policy."""

    def __init__(self, config: TrainConfig, game: Game) -> None:
        self._settings, self._game = config.evaluation, game
        self._seat = config.env_kwargs.get("seat")
        opponents: list[Any] = (
            config.evaluation.opponents
            or [entry.agent for entry in config.opponents]
            or [
                config.env_kwargs.get(
                    "opponent", "heuristic" if config.self_play.weight else "random"
                )
            ]
        )
        self._opponents: dict[str, Any] = {"alone": "random"}
        if game.players > 1:
            self._opponents = {}
            for opponent in opponents:
                label = _label(opponent)
                self._opponents[label + f"_{len(self._opponents)}" * (label in self._opponents)] = (
                    opponent
                )
        for spec in config.evaluation.opponents:  # fail before the folder is written to
            build_agent(spec, game)

    def run(self, model: Model) -> dict[str, float]:
        """The figures to log. `SCORE` is the mean return over the opponents."""
        settings, game = self._settings, self._game
        agent = NetworkAgent(model.build(game), game)
        figures: dict[str, float] = {}
        for label, opponent in self._opponents.items():
            result = evaluate(
                game.id,
                agent,
                games=settings.games,
                seed=settings.seed,
                regret=settings.regret,
                opponent=opponent,
                seat=self._seat,
                **game.options,
            )
            own = {name: result[name] for name in ("mean", "low", "high")}
            if game.players > 1:
                own |= {"share": result["share"], "win_rate": result["wins"] / result["games"]}
            regret = result.get("regret") or {}
            own |= {name: regret.get(name) for name in ("share_of_optimum", "loss_per_decision")}
            figures |= {f"eval/{label}/{name}": v for name, v in own.items() if v is not None}
        means = [figures[f"eval/{label}/mean"] for label in self._opponents]
        return {SCORE: float(np.mean(means)), **figures}


def _label(opponent: str | list[str]) -> str:
    specs = map(parse_spec, opponent if isinstance(opponent, list) else [opponent])
    names = (spec.attribute or PurePath(spec.source).name for spec in specs)
    return re.sub(r"\W+", "_", "vs_" + "_".join(names), flags=re.ASCII)
