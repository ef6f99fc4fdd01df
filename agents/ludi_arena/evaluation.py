"""Measuring one agent, alone or against opponents, in this process."""

import csv
import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.factory import game_of
from ludi_arena.match import Games, play_out
from ludi_arena.players import Clock, Player, global_generators_kept
from ludi_arena.stats import intervals
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.io.documents import user_path
from ludi_envs.io.storage import atomic_write
from ludi_envs.options import list_of, true_or_false, whole_number
from ludi_envs.randomness import check_seed, evaluation_deals
from ludi_envs.registry import game_class

EVALUATION_FORMAT = 1
MAX_GAMES = 10_000_000
BATCH_GAMES = 1024

_KEYWORDS = ("opponent", "seat")
_COLUMNS = [("deal", "i8"), ("seat", "i8"), ("return", "f8"), ("share", "f8"), ("moves", "i8")]


def evaluate(
    env: Any,
    agent: Any,
    games: int = 1000,
    seed: int = 0,
    *,
    regret: bool = True,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """An agent's mean episode return with its 95% interval, and more, as plain data.

    `env` is a game's id, a game or an environment, and `agent` a spec or an object. `options` are
    rule options, `opponent` and `seat`. Without `seat`, each deal is played from every seat.
    `out` names a new `.csv` or `.jsonl` file, which gets one row a game.
    """
    return Evaluation(env, agent, games, seed, options).run(regret, out)


class Evaluation:
    """A checked request, with its agents loaded. Player 0 is the one measured."""

    def __init__(self, env: Any, agent: Any, games: int, seed: int, options: dict) -> None:
        self.game, keywords = _game_and_keywords(env, options)
        self.seed, players = check_seed(seed), self.game.players
        self._seat = seat = keywords.get("seat")
        seats = range(players) if seat is None else [whole_number("seat", seat, 0, players - 1)]
        self._deals = -(-whole_number("games", games, 1, MAX_GAMES) // len(seats))
        self.rows = np.zeros(self._deals * len(seats), _COLUMNS)
        self.rows["deal"] = np.repeat(np.arange(self._deals), len(seats))
        self.rows["seat"] = np.tile(seats, self._deals)
        self.forfeits: dict[int, dict[str, Any]] = {}
        self._clock = Clock()
        self._given = [agent, *_opponents(self.game, keywords.get("opponent", "random"))]
        with global_generators_kept():
            self._players = [Player(self.game, given, self._clock) for given in self._given]
            if players == 1 and not isinstance(keywords.get("opponent", []), list | tuple):
                Player(self.game, keywords["opponent"], self._clock)  # unused, but still checked

    def run(
        self,
        regret: bool,
        out: str | os.PathLike[str] | None,
        advance: Callable[[int], None] = lambda games: None,
    ) -> dict[str, Any]:
        path = None if out is None else _new_file(user_path(out)).absolute()
        meter = _regret_meter(self.game) if true_or_false("regret", regret) else None
        deals = evaluation_deals(self.seed, self.rows["deal"])
        size = BATCH_GAMES if all(player.takes_batches for player in self._players) else 1
        with global_generators_kept():
            for first in range(0, len(deals), size):
                self._play(first, deals[first : first + size], meter)
                advance(min(size, len(deals) - first))
        result = self._summary()
        if path:
            self._write(path)
        if meter:
            own = [number for number in self.forfeits if self._forfeiter(number) == "agent"]
            result["regret"] = meter.report(deals, self.rows["seat"], self.rows["return"], own)
        return result

    def _play(self, first: int, deals: np.ndarray, meter: Any) -> None:
        def watch(player: int, rows: np.ndarray, states: State, actions: np.ndarray) -> None:
            if player == 0:
                meter.observe(first + rows, states, actions)

        rows, seats = self.rows[first : first + len(deals)], np.arange(self.game.players)
        seating = (seats - rows["seat"][:, None]) % len(seats)
        if self._seat is not None:  # as in an environment, the others sit in rising order
            seating[:] = np.insert(seats[1:], self._seat, 0)
        games = Games(self.game, deals, keep_moves=False)
        play_out(games, self._players, seating, self._clock, watch if meter else None)
        own = np.arange(len(deals)), rows["seat"]
        shares, returns = games.results()
        rows["share"], rows["return"] = shares[own], returns[own]
        rows["moves"] = games.moves[own]
        self.forfeits.update({first + row: why for row, why in games.forfeits.items()})

    def _summary(self) -> dict[str, Any]:
        rows, players = self.rows, self.game.players
        names = [_name(given) for given in self._given]
        result: dict[str, Any] = {
            "format": EVALUATION_FORMAT,
            "game": self.game.id,
            "rules": self.game.stored_options,
            "agent": names[0],
            "opponents": names[1:],
            "seed": self.seed,
            "games": len(rows),
            "deals": self._deals,
            "mean": float(rows["return"].mean()),
            "low": None,
            "high": None,
        }
        if players > 1:
            by_deal = rows["share"].reshape(self._deals, -1)
            sums = intervals.moments(by_deal.sum(axis=1), np.array(by_deal.shape[1]))
            share, *ends = intervals.proportion(sums)
            low, high = ((players * end - 1) / (players - 1) for end in ends)
            wins, losses = int((by_deal == 1).sum()), int((by_deal == 0).sum())
            result |= {"low": min(low, result["mean"]), "high": max(high, result["mean"])}
            result |= {"share": share, "share_low": ends[0], "share_high": ends[1]}
            result |= {"wins": wins, "draws": len(rows) - wins - losses, "losses": losses}
        elif self._deals > 1:
            _, result["low"], result["high"] = intervals.mean_interval(rows["return"])
        own = sum(self._forfeiter(number) == "agent" for number in self.forfeits)
        first = min(self.forfeits, default=None)
        return result | {
            "moves_per_game": float(rows["moves"].mean()),
            "forfeits": own,
            "opponent_forfeits": len(self.forfeits) - own,
            "first_forfeit": None if first is None else self.forfeits[first]["reason"],
        }

    def _forfeiter(self, number: int) -> str:
        if number not in self.forfeits:
            return ""
        return "agent" if self.forfeits[number]["seat"] == self.rows["seat"][number] else "opponent"

    def _write(self, path: Path) -> None:
        header = ["format", "game", *(name for name, _ in _COLUMNS), "forfeit"]
        lines = (
            [EVALUATION_FORMAT, number, *row.item(), self._forfeiter(number)]
            for number, row in enumerate(self.rows)
        )
        with atomic_write(path) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            if path.suffix.lower() == ".jsonl":
                text.writelines(json.dumps(dict(zip(header, v, strict=True))) + "\n" for v in lines)
            else:
                csv.writer(text).writerow(header)
                csv.writer(text).writerows(lines)
            text.detach()


def _game_and_keywords(env: Any, options: dict[str, Any]) -> tuple[Game, dict[str, Any]]:
    """The game, and `opponent` and `seat`. An environment brings its own, unless overridden."""
    if isinstance(env, str):
        kind, given = game_class(env), options
    else:
        game = game_of(env)
        made_with = getattr(getattr(env, "spec", None), "kwargs", {})
        keywords = {key: value for key, value in made_with.items() if key in _KEYWORDS}
        kind, given = type(game), game.options | keywords | options
    rules = {key: value for key, value in given.items() if key not in _KEYWORDS}
    return kind(rules, _KEYWORDS), {key: given[key] for key in _KEYWORDS if key in given}


def _opponents(game: Game, opponent: Any) -> list[Any]:
    if isinstance(opponent, list | tuple):
        return list_of("opponent", opponent, game.players - 1, "agents, one for each other seat")
    return [opponent] * (game.players - 1)


def _name(given: Any) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else type(given).__name__


def _new_file(path: Path) -> Path:
    path = path / "games.csv" if path.is_dir() else path
    if path.exists() and (path.stat().st_size or not path.is_file()):
        raise LudiError(f"{path} already exists: choose another name for --out, or delete it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise LudiError(f"cannot write in {path.parent}: choose another place for --out")
    return path


def _regret_meter(game: Game) -> Any:
    from ludi_arena.regret import regret_meter  # it brings in the solvers

    return regret_meter(game)
