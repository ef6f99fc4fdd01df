"""Evaluating a learner as it trains, on games of their own."""

import re
from pathlib import PurePath
from typing import Any

import numpy as np

from ludi_agents.specs import parse_spec
from ludi_arena import evaluate
from ludi_envs.agent import Agent, is_keyed
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.seating import build_agent
from ludi_train.checkpoint import Row
from ludi_train.config import RunConfig
from ludi_train.run_folder import SCORE


def evaluation_opponents(config: RunConfig, game: Game) -> dict[str, Any]:
    """Each opponent, or table of them, under its name in the log."""
    if game.players == 1:
        return {"alone": "random"}
    opponents: dict[str, Any] = {}
    for opponent in config.evaluation.opponents or config.default_opponents():
        specs = map(parse_spec, opponent if isinstance(opponent, list) else [opponent])
        names = (spec.attribute or PurePath(spec.source).name for spec in specs)
        label = re.sub(r"\W+", "_", "vs_" + "_".join(names), flags=re.ASCII)
        opponents[label + f"_{len(opponents)}" * (label in opponents)] = opponent
    return opponents


class Evaluation:
    """Plays the same deals every time, so that two evaluations differ only by the model."""

    def __init__(self, config: RunConfig, game: Game) -> None:
        self._config, self._game = config, game
        self._opponents = evaluation_opponents(config, game) if config.evaluation.games else {}
        self._seated = {label: self._kept(given) for label, given in self._opponents.items()}

    def run(self, agent: Agent) -> Row:
        """The figures to log. `SCORE` is the mean return over the opponents."""
        figures: Row = {}
        for label in self._opponents:
            figures |= {f"eval/{label}/{k}": v for k, v in self._against(label, agent).items()}
        return {
            SCORE: float(np.mean([figures[f"eval/{n}/mean"] for n in self._opponents])),
            **figures,
        }

    def _kept(self, given: Any) -> Any:
        """A model is read once, as its folder may be training on. A user's class is built anew."""
        if isinstance(given, list):
            return [*map(self._kept, given)]
        agent = build_agent(given, self._game)
        return agent if is_keyed(agent, self._game) and not parse_spec(given).attribute else given

    def _against(self, label: str, agent: Agent) -> Row:
        config, settings, game = self._config, self._config.evaluation, self._game
        result = evaluate(
            game,
            agent,
            games=settings.games,
            seed=settings.seed,
            regret=settings.regret,
            opponent=self._seated[label],
            seat=config.env_kwargs.get("seat"),
        )
        _refuse_forfeits(result, self._opponents[label])
        own = {name: result[name] for name in ("mean", "low", "high")}
        if game.players > 1:
            own |= {"share": result["share"], "win_rate": result["wins"] / result["games"]}
        regret = result.get("regret") or {}
        own |= {name: regret.get(name) for name in ("share_of_optimum", "loss_per_decision")}
        return {name: value for name, value in own.items() if value is not None}


def _refuse_forfeits(result: dict[str, Any], opponent: Any) -> None:
    """A score with forfeits in it would pick `best/` and rank a sweep, and mean nothing."""
    for key, who in (("opponent_forfeits", f"the opponent {opponent}"), ("forfeits", "the model")):
        if result[key]:
            raise LudiError(
                f"{who} forfeited {result[key]:,} of {result['games']:,} evaluation games: "
                f"{result['first_forfeit']}"
            )
