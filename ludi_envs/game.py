"""A game under chosen options: the checked, plain-Python way into the compiled rules."""

import importlib
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.errors import LudiError, shown
from ludi_envs.jit import kernels
from ludi_envs.observation import Layout
from ludi_envs.options import Option, read_options, whole_number
from ludi_envs.randomness import draw_key


class Game(ABC):
    """The rules of one game. States are opaque arrays, and no method changes one."""

    id: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    declared_options: ClassVar[Sequence[Option]]
    state_size: ClassVar[int]

    options: dict[str, Any]
    """Every rule option, resolved: `make_game(game.id, **game.options)` is the same game."""
    given: dict[str, Any]
    """The options that were asked for. The rest are defaults, some of which depend on these."""
    rules: Any
    """The options as compiled code takes them."""
    layout: Layout
    n_actions: int
    idle_action: int
    """Bank or pass: the one action offered once the game is over."""

    def __init__(self, options: Mapping[str, Any], other_keywords: Sequence[str] = ()) -> None:
        self.options = read_options(self.declared_options, options, other_keywords)
        self.given = {name: self.options[name] for name in options}
        self.players: int = self.options["players"]
        self._set_up()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.given,)

    def __repr__(self) -> str:
        chosen = (f"{k}={shown(v)}" for k, v in self.options.items() if v is not None)
        return f"{self.id}({', '.join(chosen)})"

    @classmethod
    def option(cls, name: str) -> Option:
        return {option.name: option for option in cls.declared_options}[name]

    @classmethod
    def from_stored(cls, rules: object) -> Self:
        """The game of rules that were read from a file, and so may name no other file."""
        if not isinstance(rules, Mapping):
            raise LudiError(f"rules must be the game's options, written out, not {shown(rules)}")
        for option in cls.declared_options:
            if option.names_a_file(rules.get(option.name)):
                raise LudiError(f"the rules' {option.name} must be listed, not named as a file")
        return cls(rules)

    @classmethod
    def infer_options(cls, position: Position, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that a position makes plain. Nothing in it has been checked yet."""
        return {}

    def with_options(self, **overrides: Any) -> Self:
        """This game with some options changed. Those never asked for get their defaults anew."""
        return type(self)(self.given | overrides)

    @property
    def house_rules(self) -> dict[str, Any]:
        """The house rules that are not at their defaults."""
        declared = (option for option in self.declared_options if option.is_house_rule)
        return {o.name: self.options[o.name] for o in declared if self.options[o.name] != o.default}

    @property
    def stored_options(self) -> dict[str, Any]:
        """The options as files hold them."""
        usual = {k: v for k, v in self.options.items() if not self.option(k).is_house_rule}
        return usual | self.house_rules

    def differences(self, stored: object) -> dict[str, tuple[Any, Any]]:
        """Each option in which stored rules differ: its value there, and in this game."""
        theirs = self.from_stored(stored).options
        return {k: (theirs[k], ours) for k, ours in self.options.items() if theirs[k] != ours}

    def same_rules(self, other: "Game") -> bool:
        return (self.id, self.options) == (other.id, other.options)

    def start(self, rng: np.random.Generator) -> State:
        """A new deal."""
        return self.start_deal(draw_key(_generator(rng)))

    def start_deal(self, deal: int) -> State:
        """The start of the deal with this key."""
        state = np.empty(self.state_size, np.int64)
        kernels.start(self.rules, state, whole_number("deal", deal, 0, 2**63 - 1))
        return state

    def load(self, position: Position) -> State:
        """The state of an unfinished position, which is checked first."""
        state = self._load(position)
        if state[OVER]:
            raise LudiError("this position is a finished game, so play cannot start from it")
        return state

    def dump(self, state: State) -> Position:
        """The position as plain data."""
        return self._dump(self._checked(state))

    def to_move(self, state: State) -> int:
        return int(self._checked(state)[TO_MOVE])

    def mask(self, state: State) -> np.ndarray:
        """1 for each legal action, as int8. In a finished game, only bank or pass."""
        mask = np.empty(self.n_actions, np.int8)
        kernels.write_offer(self.rules, self._checked(state), False, mask)
        return mask

    def observe(self, state: State, seat: int | None = None) -> np.ndarray:
        """The position as `seat` sees it; by default, the seat to move."""
        seat = whole_number(
            "seat", self.to_move(state) if seat is None else seat, 0, self.players - 1
        )
        observation = np.empty(self.layout.size, np.float32)
        mask = np.empty(self.n_actions, np.int8)
        kernels.view(self.rules, self._checked(state), seat, True, observation, mask)
        return observation

    def views(self, states: State) -> tuple[np.ndarray, np.ndarray]:
        """For each row of states, the observation and the mask of the seat to move."""
        observations = np.empty((len(states), self.layout.size), np.float32)
        masks = np.empty((len(states), self.n_actions), np.int8)
        kernels.view_rows(self.rules, self._checked(states, rows=True), observations, masks)
        return observations, masks

    def from_observation(self, observation: np.ndarray) -> State:
        return self.from_observations(np.asarray(observation)[np.newaxis])[0]

    def from_observations(self, observations: np.ndarray) -> State:
        """One state for each row of observations."""
        layout = self.layout
        try:
            rows = np.require(observations, np.float32, ["C", "W"])
        except (TypeError, ValueError):
            raise LudiError(f"{shown(observations)} is not an array of observations") from None
        if rows.shape[1:] != (layout.size,):
            raise LudiError(
                f"an observation of {self!r} has shape ({layout.size},), not {rows.shape[1:]}"
            )
        states = np.empty((len(rows), self.state_size), np.int64)
        scratch = np.empty(layout.size, np.float32)
        bad = kernels.restore_rows(self.rules, rows, layout.low, layout.high, states, scratch)
        if bad >= 0:
            raise LudiError(
                f"observation {bad} is not one of {self!r}: "
                "it was made under other rules, or changed by a wrapper"
            )
        return states

    def play(self, state: State, action: int, rng: np.random.Generator) -> State:
        """The state after a legal action."""
        action = self._legal(state, action)
        after = state.copy()
        kernels.play_in_deal(self.rules, after, action, draw_key(_generator(rng)))
        return after

    def describe(self, state: State, action: int) -> str:
        """A legal action in words."""
        return self._describe(state, self._legal(state, action))

    def shares(self, state: State) -> np.ndarray | None:
        """Each seat's share of the win, or `None` while the game goes on."""
        shares, _ = self._results(state)
        return shares if state[OVER] else None

    def returns(self, state: State) -> np.ndarray:
        """Each seat's reward so far."""
        return self._results(state)[1]

    def forfeit_result(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """The shares and the final rewards when `seat` forfeits."""
        shares = np.full(self.players, 1 / max(self.players - 1, 1))
        shares[seat] = 0.0
        return shares, (self.players * shares - 1) / max(self.players - 1, 1)

    def check_action(self, action: Any) -> int:
        """`action` as an int within the action space, legal or not."""
        try:
            number = -1 if isinstance(action, bool | np.bool_) else operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self.n_actions:
            raise LudiError(
                f"an action is a whole number from 0 to {self.n_actions - 1}, not {shown(action)}"
            )
        return number

    def check_actions(self, actions: Any, count: int) -> np.ndarray:
        """`count` actions as a new int64 array. Whether each is within the space is not checked."""
        try:
            array = np.asarray(actions)
        except (TypeError, ValueError):
            array = np.empty(())
        if array.shape != (count,):
            raise LudiError(f"expected {count} actions, one for each game, not {shown(actions)}")
        if array.dtype.kind not in "iu":
            for index, action in enumerate(actions):
                try:
                    self.check_action(action)
                except LudiError as error:
                    raise LudiError(f"game {index}: {error}") from None
        return array.astype(np.int64)

    def illegal_action_error(self, state: State, action: int) -> LudiError:
        if state[OVER]:
            return LudiError(f"action {action} is illegal: the game is over")
        legal = np.flatnonzero(self.mask(state)).tolist()
        return LudiError(f"action {action} is illegal here; the legal actions are {shown(legal)}")

    def write_throws(self, luck_used: Sequence[int]) -> list[str]:
        """The throws of a game record, from the luck that each action used."""
        return []

    def read_luck(self, action: int, throws: Sequence[str]) -> int:
        """The luck for `action`, from the next two throws of a record."""
        return 0

    def picture(self, state: State) -> np.ndarray:
        """The position drawn as an RGB image, by the `viewer` module of the game's folder."""
        viewer = importlib.import_module("..viewer", type(self).__module__)
        names = [f"seat {seat}" for seat in range(self.players)]
        return viewer.picture(self, self._checked(state), names).pixels()

    @abstractmethod
    def text(self, state: State) -> str:
        """The position drawn in characters."""

    @abstractmethod
    def _set_up(self) -> None:
        """Settle the options that depend on others, and set the attributes declared above."""

    @abstractmethod
    def _load(self, position: Position) -> State: ...

    @abstractmethod
    def _dump(self, state: State) -> Position: ...

    @abstractmethod
    def _describe(self, state: State, action: int) -> str: ...

    def _checked(self, state: State, rows: bool = False) -> State:
        is_array = isinstance(state, np.ndarray) and state.dtype == np.int64
        if not is_array or state.shape[rows:] != (self.state_size,):
            raise LudiError(
                f"not a state of {self.title}: get one from start, load or from_observation"
            )
        return state

    def _legal(self, state: State, action: Any) -> int:
        action = self.check_action(action)
        if not self.mask(state)[action] or state[OVER]:
            raise self.illegal_action_error(state, action)
        return action

    def _results(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        shares, returns = np.empty((2, 1, self.players))
        kernels.write_results(self.rules, self._checked(state)[np.newaxis], shares, returns)
        return shares[0], returns[0]


def _generator(rng: object) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise LudiError(f"rng must be a numpy.random.Generator, not {shown(rng)}")
    return rng
