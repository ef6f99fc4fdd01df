"""Measuring one agent, alone or against opponents, in this process."""

import csv
import io
import json
import math
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.user_code.generators import global_generators_kept
from ludi_arena.given_env import LUDI_WRAPPERS, changing_wrappers, game_and_keywords
from ludi_arena.guard import Clock
from ludi_arena.match import Games, play_out
from ludi_arena.players import LocalPlayer
from ludi_arena.stats import intervals
from ludi_envs.constants import State
from ludi_envs.deals import read_deals
from ludi_envs.errors import LudiError, LudiWarning, printable
from ludi_envs.game import Game
from ludi_envs.io.storage import atomic_write
from ludi_envs.io.user_files import user_path
from ludi_envs.options import list_of, true_or_false, whole_number
from ludi_envs.protocol import agent_name
from ludi_envs.randomness import check_seed, evaluation_deals
from ludi_envs.seating import is_spec
from ludi_envs.wording import joined

EVALUATION_FORMAT = 1
MAX_GAMES = 10_000_000
BATCH_GAMES = 1024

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
    """Measure one agent, alone or against opponents, in this process.

    Args:
        env: A game, by name or as an object; or an environment, which brings its opponent, seat
            and deals. Its wrappers are left out, with a warning if that may change the result.
        agent: A spec, an object with `act`, such a class, or a function of
            `(observation, action_mask)`.
        games: How many games, rounded up to whole deals. Without `seat`, each deal is played from
            every seat.
        seed: Fixes the deals and the agents' randomness.
        regret: Compare its moves with perfect play, wherever a solver applies.
        out: A new `.csv` or `.jsonl` file, which gets one row a game.
        options: Rule options; `opponent`, one agent or a list with one for each other seat;
            `seat`; and `deals=N` with `first_deal=K`, to go through the numbered deals K to
            K + N - 1 in order, and then through them again.

    Returns:
        Plain data: the `mean` episode return with its 95% interval from `low` to `high`, `games`,
        `forfeits`, `opponent_forfeits` and more. With rivals, also `share`, `wins`, `draws` and
        `losses`.

    Raises:
        LudiError: An argument is not allowed, or an agent cannot be loaded.
    """
    return EvaluationRun(env, agent, games, seed, options).run(regret, out)


class EvaluationRun:
    """A checked request, with its agents loaded. Player 0 is the one measured."""

    def __init__(self, env: Any, agent: Any, games: int, seed: int, options: dict) -> None:
        self.game, keywords = game_and_keywords(env, options)
        self.seed, players = check_seed(seed), self.game.players
        self._seat = seat = keywords.get("seat")
        seats = range(players) if seat is None else [whole_number("seat", seat, 0, players - 1)]
        count = math.ceil(whole_number("games", games, 1, MAX_GAMES) / len(seats))
        numbers = np.repeat(np.arange(count), len(seats))
        self.rows = np.zeros(len(numbers), _COLUMNS)
        self.rows["deal"], self.rows["seat"] = numbers, np.tile(seats, count)
        # A numbered deal fixes only the board or the throws, and not the agents' randomness.
        self._keys = self._luck = evaluation_deals(self.seed, numbers)
        self._deal_set = deals = read_deals(keywords.get("deals"), keywords.get("first_deal", 0))
        if deals.size:
            self.rows["deal"] = deals.first + numbers % deals.size
            self._luck = deals.keys(numbers)
        self._own_forfeits, self._rivals_forfeits = set[int](), set[int]()  # the games' numbers
        self._first_reason: str | None = None
        self._given = [agent, *_opponents(self.game, keywords.get("opponent", "random"))]
        with global_generators_kept():
            self._players = [LocalPlayer(self.game, given, Clock()) for given in self._given]
            if players == 1 and not isinstance(keywords.get("opponent", []), list | tuple):
                LocalPlayer(self.game, keywords["opponent"], Clock())  # unused, but still checked
        self._warn_of_wrappers(env)

    def run(
        self,
        regret: bool,
        out: str | os.PathLike[str] | None,
        advance: Callable[[int], None] = lambda games: None,
    ) -> dict[str, Any]:
        path = None if out is None else _new_file(user_path(out)).absolute()
        meter = None
        if true_or_false("regret", regret):
            from ludi_arena.regret import regret_meter  # it brings in the solvers

            meter = regret_meter(self.game)
        size = BATCH_GAMES if all(player.takes_batches for player in self._players) else 1
        with global_generators_kept():
            for first in range(0, len(self.rows), size):
                self._play(slice(first, first + size), meter)
                advance(min(size, len(self.rows) - first))
        result = self._summary()
        if result["batch_failure"]:
            warnings.warn(result["batch_failure"], LudiWarning, stacklevel=3)
        if path:
            self._write(path)
        if meter:
            columns = self._luck, self.rows["seat"], self.rows["return"]
            spoiled = self._rivals_forfeits - self._own_forfeits
            result["regret"] = meter.report(*columns, self._own_forfeits, spoiled)
        return result

    def _warn_of_wrappers(self, env: Any) -> None:
        names, agent = changing_wrappers(env), self._given[0]
        if self._players[0].keyed:
            names = [name for name in names if name not in LUDI_WRAPPERS]
        if hasattr(agent, "get_vec_normalize_env") and agent.get_vec_normalize_env():
            names = [name for name in names if name != "VecNormalize"]  # a live model brings it
        if names:
            message = (
                f"evaluate plays the game itself, without {joined(names)}: the agent gets the "
                "game's own observations, actions and rewards. If it needs a wrapper, do that "
                "work in its act; if not, pass env.unwrapped"
            )
            warnings.warn(message, LudiWarning, stacklevel=4)

    def _play(self, batch: slice, meter: Any) -> None:
        def watch(rows: np.ndarray, states: State, actions: np.ndarray) -> None:
            meter.observe(batch.start + rows, states, actions)

        rows, seats = self.rows[batch], np.arange(self.game.players)
        seating = (seats - rows["seat"][:, None]) % len(seats)
        if self._seat is not None:  # as in an environment, the others sit in rising order
            seating[:] = np.insert(seats[1:], self._seat, 0)
        games = Games(self.game, self._keys[batch], seating, self._luck[batch], keep_moves=False)
        play_out(games, self._players, watch if meter else None)
        own = np.arange(len(rows)), rows["seat"]
        shares, returns = games.results()
        rows["share"], rows["return"] = shares[own], returns[own]
        rows["moves"] = games.moves[own]
        for row, forfeits in sorted(games.forfeits.items()):
            self._first_reason = self._first_reason or forfeits[0]["reason"]
            for forfeit in forfeits:
                is_own = forfeit["seat"] == rows["seat"][row]
                numbers = self._own_forfeits if is_own else self._rivals_forfeits
                numbers.add(batch.start + row)

    def _summary(self) -> dict[str, Any]:
        names = [os.fspath(g) if is_spec(g) else agent_name(g) for g in self._given]
        deal_of_game = self.rows["deal"] - self._deal_set.first
        result: dict[str, Any] = {
            "format": EVALUATION_FORMAT,
            "game": self.game.id,
            "rules": self.game.stored_options,
            "agent": names[0],
            "opponents": names[1:],
            "seed": self.seed,
            "games": len(self.rows),
            "deals": int(deal_of_game.max()) + 1,
            "mean": float(self.rows["return"].mean()),
            "low": None,
            "high": None,
        }
        if self._deal_set.size:
            result["first_deal"] = self._deal_set.first
        if self.game.players > 1:
            result |= self._shares(deal_of_game, result["mean"])
        elif result["deals"] > 1:
            least, most = self.game.return_range
            least = min(least, float(self.rows["return"].min()))  # a forfeit may earn less
            by_deal = np.bincount(deal_of_game, self.rows["return"]), np.bincount(deal_of_game)
            _, low, high = intervals.bounded_mean(*by_deal, (least, most))
            result |= {"low": min(low, result["mean"]), "high": max(high, result["mean"])}
        failures = (
            f"the act_batch of {printable(name)} {player.batch_fault.reason}, so act played instead"
            for name, player in zip(names, self._players, strict=True)
            if player.batch_fault
        )
        return result | {
            "moves_per_game": float(self.rows["moves"].mean()),
            "forfeits": len(self._own_forfeits),
            "opponent_forfeits": len(self._rivals_forfeits),
            "first_forfeit": self._first_reason,
            "batch_failure": next(failures, None),
        }

    def _shares(self, deal_of_game: np.ndarray, mean: float) -> dict[str, Any]:
        """The figures of a game with rivals, in which the `mean` return follows from the share."""
        shares, players, agent = self.rows["share"], self.game.players, self._given[0]
        sums = intervals.moments(np.bincount(deal_of_game, shares), np.bincount(deal_of_game))
        are_copies = all(each is agent or (is_spec(each) and each == agent) for each in self._given)
        share, low, high = intervals.proportion(sums, are_copies and self._seat is None)
        wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
        return {
            "low": min((players * low - 1) / (players - 1), mean),
            "high": max((players * high - 1) / (players - 1), mean),
            "share": share,
            "share_low": low,
            "share_high": high,
            "wins": wins,
            "draws": len(shares) - wins - losses,
            "losses": losses,
        }

    def _forfeiter(self, number: int) -> str:
        """Who forfeited a game, as the file of rows says it."""
        if number in self._own_forfeits:
            return "agent"
        return "opponent" if number in self._rivals_forfeits else ""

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


def _opponents(game: Game, opponent: Any) -> list[Any]:
    if isinstance(opponent, list | tuple):
        return list_of("opponent", opponent, game.players - 1, "agents, one for each other seat")
    return [opponent] * (game.players - 1)


def _new_file(path: Path) -> Path:
    if path.is_dir():
        path /= "games.csv"
    if path.exists() and (path.stat().st_size or not path.is_file()):
        raise LudiError(f"{path} already exists: choose another name for --out, or delete it")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise LudiError(f"cannot write in {path.parent}: choose another place for --out")
    return path
