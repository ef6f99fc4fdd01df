"""One run of `ludi play`: the agents named, the games open, and where they are saved."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents import make_agent
from ludi_cli.play import record_file
from ludi_cli.play.history import HUMAN
from ludi_cli.play.live_game import LiveGame
from ludi_envs.constants import State
from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.game import Game
from ludi_envs.io.documents import read_file, user_path
from ludi_envs.options import whole_number
from ludi_envs.randomness import check_seed, evaluation_deals
from ludi_envs.registry import make_game

DEFAULT_AGENT = "heuristic"
DEFAULT_FILE = "ludi-games.jsonl"
MAX_OPEN_GAMES = 64


class UnknownGameError(LudiError):
    pass


class Session:
    """Everything that the command line gave is checked here, before anyone sits down."""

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
        options = {"players": len(rivals) + 1 if rivals else 2, **options}
        self.game = make_game(env, **options)
        self.seats = _seating(rivals, self.game.players, seat)
        named = [spec for spec in dict.fromkeys([*advisers, *self.seats]) if spec != HUMAN]
        self.agents = named or [DEFAULT_AGENT]
        self._position = None if position is None else read_file(position)
        self._seed = secrets.randbits(32) if seed is None else check_seed(seed)
        self._saves_all = save is not None
        self._file = user_path(save or DEFAULT_FILE)
        self._games: OrderedDict[str, LiveGame] = OrderedDict()
        self._saved: dict[LiveGame, tuple[int, str]] = {}
        self._deals = 0
        self._lock = threading.RLock()
        self._start(self.game, 0)
        if self._saves_all:
            record_file.check_appendable(self._file)
        for spec in self.agents:
            make_agent(spec, self.game)

    def open(self, seats: Sequence[str] | None = None, variant: str | None = None) -> str:
        """Deal a new game, and return its id. Past the limit, the one idle longest is closed."""
        seats = self.seats if seats is None else seats
        for spec in seats:
            if spec != HUMAN:
                self.check_agent(spec)
        chosen = {"players": len(seats), **({} if variant is None else {"variant": variant})}
        game = self.game.with_options(**chosen)
        with self._lock:
            deal = int(evaluation_deals(self._seed, np.array([self._deals]))[0])
            self._deals += 1
        live = LiveGame(game, seats, self._start(game, deal), deal, self._seed)
        with self._lock:
            if len(self._games) >= MAX_OPEN_GAMES:
                unplayed = (key for key, old in self._games.items() if not old.history.actions)
                self._close(next(unplayed, next(iter(self._games))))
            key = secrets.token_hex(8)
            self._games[key] = live
        return key

    def check_agent(self, spec: str) -> str:
        if spec not in self.agents:
            raise LudiError(unknown_name("agent", spec, self.agents))
        return spec

    def live_game(self, key: str) -> LiveGame:
        with self._lock:
            if key not in self._games:
                raise UnknownGameError("this game is no longer open: start a new one")
            self._games.move_to_end(key)
            return self._games[key]

    def save(self, live: LiveGame) -> str:
        """Add the game as it stands to the file, unless it is there, and say where it is."""
        with self._lock:
            if not self._is_saved(live):
                record = live.history.record()
                number = record_file.append(self._file, record)
                self._saved[live] = len(record["actions"]), record_file.saved(self._file, number)
            return self._saved[live][1]

    def save_if_finished(self, live: LiveGame) -> str | None:
        return self.save(live) if self._saves_all and live.turn == "over" else None

    def close(self) -> list[str]:
        """Close every game, and say where those that were saved just now are."""
        with self._lock:
            return [message for key in list(self._games) if (message := self._close(key))]

    def _close(self, key: str) -> str | None:
        live = self._games[key]
        is_due = self._saves_all and live.history.actions and not self._is_saved(live)
        message = self.save(live) if is_due else None
        del self._games[key]
        self._saved.pop(live, None)
        return message

    def _is_saved(self, live: LiveGame) -> bool:
        return live in self._saved and self._saved[live][0] == len(live.history.actions)

    def _start(self, game: Game, deal: int) -> State:
        if self._position is None:
            return game.start_deal(deal)
        try:
            return game.load(self._position.data)
        except LudiError as error:
            raise self._position.locate(error) from None


def _seating(rivals: Sequence[str], players: int, seat: int) -> list[str]:
    if len(rivals) > players - 1 or 1 < len(rivals) < players - 1:
        raise LudiError(
            f"players={players} leaves {players - 1} other seats, but --against names "
            f"{len(rivals)}: name one for each seat, or one for all"
        )
    others = list(rivals) if len(rivals) > 1 else list(rivals or [DEFAULT_AGENT]) * (players - 1)
    others.insert(whole_number("--seat", seat, 0, players - 1), HUMAN)
    return others
