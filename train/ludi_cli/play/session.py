"""One run of `ludi play`: the agents named, the games open, and where they are saved."""

import contextlib
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents import make_agent
from ludi_agents.builtin import BUILT_IN
from ludi_agents.positions import load_position
from ludi_agents.pretrained import check_pretrained
from ludi_agents.solver import find_solver
from ludi_agents.specs import parse_spec
from ludi_cli.play import record_file
from ludi_cli.play.advice import DEFAULT_ADVISER
from ludi_cli.play.history import History
from ludi_cli.play.live_game import LiveGame
from ludi_cli.play.names import HUMAN
from ludi_cli.play.presenter import presenter_of
from ludi_envs.constants import State
from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.game import Game
from ludi_envs.io.documents import read_file
from ludi_envs.io.user_files import user_path
from ludi_envs.options import whole_number
from ludi_envs.randomness import check_seed, evaluation_deals
from ludi_envs.registry import make_game, require_part

DEFAULT_RIVAL = "heuristic"
DEFAULT_FILE = "ludi-games.jsonl"
MAX_OPEN_GAMES = 64

# Each raises what building the agent would, but solves nothing and loads no network.
_CHECKS: dict[str, Callable[[Game], object]] = {
    "random": lambda game: None,
    "heuristic": lambda game: require_part(game, "ludi_agents", "heuristic"),
    "optimal": lambda game: find_solver(game).check_reach(),
    "expected_points": lambda game: find_solver(game).points_agent(0),
    "mcts": lambda game: require_part(game, "ludi_agents", "evaluator"),
    "expert": lambda game: require_part(game, "ludi_agents", "expert"),
    "pretrained": check_pretrained,
}


class UnknownGameError(LudiError):
    pass


class Session:
    """The games of one `ludi play`. All that the command gave is checked before the first.

    No relative path is followed after that: the working folder changes while an agent thinks.
    """

    def __init__(
        self,
        env: str,
        options: Mapping[str, Any],
        rivals: Sequence[str] = (),
        seat: int = 0,
        advisers: Sequence[str] = (),
        position: Path | None = None,
        seed: int | None = None,
        save: Path | None = None,
    ) -> None:
        rivals = [HUMAN if spec.strip().lower() == HUMAN else spec for spec in rivals]
        self._env, self._options = env, dict(options)
        self.position = position
        self._document = None if position is None else read_file(position)
        self.game = self._first_game(len(rivals), seat)
        for name in options:
            if self.game.option(name).names_a_file(options[name]):
                self._options[name] = self.game.options[name]
        presenter_of(self.game)  # which refuses a game that cannot be shown
        self.seats = _seating(rivals, self.game.players, seat)
        named = [spec for spec in dict.fromkeys([*advisers, *self.seats]) if spec != HUMAN]
        self._resolved = {spec: str(parse_spec(spec).relative_to(Path())) for spec in named}
        has_default = not advisers and DEFAULT_ADVISER in playable(self.game)
        self.agents = list(dict.fromkeys([DEFAULT_ADVISER, *named])) if has_default else named
        """The advisers, then the rivals."""
        self._seed = secrets.randbits(32) if seed is None else check_seed(seed)
        self._saves_all = save is not None
        self._file_as_typed = user_path(save or DEFAULT_FILE)
        self._file = self._file_as_typed.absolute()
        self._games: OrderedDict[str, LiveGame] = OrderedDict()
        self._deals = 0
        self._lock = threading.RLock()
        if self._saves_all:
            record_file.check_appendable(self._file)
        for spec in named:
            make_agent(spec, self.game)

    def rules(
        self, changes: Mapping[str, Any], from_position: bool = True
    ) -> tuple[Game, State | None]:
        """The command's game with some options changed, and its position if it starts from one.

        A change to `None` brings back an option's default.
        """
        options = {**self._options, **changes}
        options = {k: v for k, v in options.items() if v is not None or k not in changes}
        if self._document is not None and from_position:
            return load_position(self._env, self._document, options)
        return make_game(self._env, **options), None

    def offered(self, game: Game) -> list[str]:
        """The agents that the command named, then the other built-in ones that can play `game`."""
        able = playable(game)
        named = [spec for spec in self.agents if spec in able or spec not in BUILT_IN]
        return list(dict.fromkeys([*named, *able]))

    def check_agent(self, spec: str) -> str:
        """Refuse a spec that is neither built in nor named on the command line."""
        known = dict.fromkeys([*self.agents, *BUILT_IN])
        if spec not in known:
            raise LudiError(unknown_name("agent", spec, known))
        return spec

    def open(
        self,
        seats: Sequence[str] | None = None,
        changes: Mapping[str, Any] | None = None,
        from_position: bool = True,
    ) -> str:
        """Deal a new game, and return its id. Past the limit, the one idle longest is closed."""
        seats = self.seats if seats is None else seats
        for spec in seats:
            if spec != HUMAN:
                self.check_agent(spec)
        game, start = self.rules({**(changes or {}), "players": len(seats)}, from_position)
        with self._lock:
            deal = int(evaluation_deals(self._seed, np.array([self._deals]))[0])
            self._deals += 1
        start = game.start_deal(deal) if start is None else start
        live = LiveGame(History(game, seats, start, self._seed), deal, self._resolved)
        with self._lock:
            if len(self._games) >= MAX_OPEN_GAMES:
                unplayed = (key for key, old in self._games.items() if not old.history.actions)
                self._close(next(unplayed, next(iter(self._games))))
            key = secrets.token_hex(8)
            self._games[key] = live
        return key

    def live_game(self, key: str) -> LiveGame:
        with self._lock:
            if key not in self._games:
                raise UnknownGameError("this game is no longer open")
            self._games.move_to_end(key)
            return self._games[key]

    def game_in_progress(self) -> str | None:
        """The id of the last game used that has begun and is not over."""
        with self._lock:
            games = reversed(self._games.items())
            return next((key for key, live in games if live.history.is_in_progress()), None)

    def save(self, live: LiveGame) -> str:
        """Add the game as it stands to the file, unless it is there, and say where it is."""
        with self._lock:
            if live.moves_saved != len(live.history.actions):
                record = live.history.record()
                number = record_file.append(self._file, record)
                command = record_file.replay_command(self._file_as_typed, "--game", number)
                live.moves_saved, live.replay_command = len(record["actions"]), command
            return f"Saved. To watch it: {live.replay_command}"

    def save_if_finished(self, live: LiveGame) -> str | None:
        return self.save(live) if self._saves_all and live.turn == "over" else None

    def close(self) -> list[str]:
        """Close every game, and say where those that were saved just now are."""
        with self._lock:
            return [message for key in list(self._games) if (message := self._close(key))]

    def _first_game(self, rivals: int, seat: int) -> Game:
        """The command's game. Its players are those of `--set`, the position, or `--against`."""
        if "players" in self._options:
            return self.rules({})[0]
        if self._document is not None and rivals <= 1:
            game = self.rules({})[0]
            if game.players > 1 or not (rivals or seat):
                return game
        return self.rules({"players": max(rivals, 1) + 1})[0]

    def _close(self, key: str) -> str | None:
        live = self._games[key]
        has_unsaved_moves = len(live.history.actions) > (live.moves_saved or 0)
        message = self.save(live) if self._saves_all and has_unsaved_moves else None
        del self._games[key]
        return message


def playable(game: Game) -> list[str]:
    """The built-in agents that can play `game`."""
    able = []
    for name in BUILT_IN:
        with contextlib.suppress(LudiError):
            _CHECKS[name](game)
            able.append(name)
    return able


def _seating(rivals: Sequence[str], players: int, seat: int) -> list[str]:
    if len(rivals) > players - 1 or 1 < len(rivals) < players - 1:
        raise LudiError(
            f"players={players} leaves {players - 1} other seats, but --against names "
            f"{len(rivals)}: name one for each seat, or one for all"
        )
    others = list(rivals or [DEFAULT_RIVAL])
    if len(others) == 1:
        others *= players - 1
    others.insert(whole_number("--seat", seat, 0, players - 1), HUMAN)
    return others
