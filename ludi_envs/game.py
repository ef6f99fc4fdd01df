"""A game under chosen options: the checked, plain-Python way into the compiled rules."""

import importlib
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.errors import LudiError, shown
from ludi_envs.io.memory import require_memory
from ludi_envs.jit import kernels
from ludi_envs.jit.compilation import bound
from ludi_envs.observation import Form, Layout
from ludi_envs.options import one_of, whole_number
from ludi_envs.randomness import derive_each, draw_key
from ludi_envs.rule_set import RuleSet

if TYPE_CHECKING:
    from ludi_envs.drawing.raster import Snapshot

MAX_STATES = 2**24


class Game(RuleSet, ABC):
    """The rules of one game. States are opaque arrays, and no method changes one.

    A method takes one state or, unless it says "one", many states as the rows of an array. For
    many, its result has a row for each.

    Every method raises `LudiError` for bad input, and names the row at fault: an illegal action,
    a malformed position, or a state or observation that was edited or made under other rules.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    state_size: ClassVar[int]
    forms: ClassVar[Sequence[str]] = ("flat",)
    """The names of the forms that an observation can take."""
    n_symmetries: ClassVar[int] = 1
    """The number of symmetries that `symmetric` knows."""

    rules: Any
    """The options as compiled code takes them."""
    layout: Layout
    """The fields of the flat observation."""
    n_actions: int
    """The size of the action space."""
    idle_action: int
    """Bank or pass: the one action offered once the game is over."""
    turn_limit: int = 1
    """The most turns that one seat can take."""
    solo_range: tuple[float, float] = (0.0, 1.0)
    """The least and the most that a lone player can earn by playing."""

    def __init__(self, options: Mapping[str, Any], other_keywords: Sequence[str] = ()) -> None:
        super().__init__(options, other_keywords)
        self._kernels: dict[Any, Callable[..., Any]] = {}
        self._set_up()

    @property
    def return_range(self) -> tuple[float, float]:
        """The lowest and the highest return of a seat that does not forfeit."""
        return self.solo_range if self.players == 1 else (-1 / (self.players - 1), 1.0)

    # Getting states, and writing them out

    def start(self, rng: np.random.Generator, count: int | None = None) -> State:
        """One new deal, drawn with `rng`; or with a `count`, up to 2²⁴, that many rows."""
        if count is None:
            return self.start_deal(draw_key(rng))
        count = whole_number("count", count, 0, MAX_STATES)
        require_memory(8 * self.state_size * count, f"{count:,} states", "count")
        return self.start_deals(derive_each(draw_key(rng), np.arange(count)))

    def start_deal(self, deal: int) -> State:
        """The start of the deal with this key."""
        return self.start_deals(np.array([whole_number("deal", deal, 0, 2**63 - 1)]))[0]

    def start_deals(self, deals: np.ndarray) -> State:
        """The start of each deal, from an array of keys."""
        states = np.empty((len(deals), self.state_size), np.int64)
        self.run(kernels.start_rows, states, np.ascontiguousarray(deals, np.int64))
        return states

    def load(self, position: Position) -> State:
        """The state of an unfinished position: plain data, with the keys on the game's page."""
        state = self._load(position)
        if state[OVER]:
            raise LudiError("this position is a finished game, so play cannot start from it")
        return state

    def dump(self, state: State) -> Position:
        """The position of one state, as plain data that `load` takes if the game is not over."""
        return self._dump(self.check_state(state))

    def from_observation(self, observation: np.ndarray) -> State:
        """The state that any seat's flat observation shows."""
        return self.from_observations([observation])[0]

    def from_observations(self, observations: Any) -> State:
        """The states that flat observations show, one for each row."""
        layout = self.layout
        try:
            rows = np.asarray(observations)
        except (TypeError, ValueError):
            rows = np.empty((), object)
        if rows.dtype.kind not in "biuf":
            raise LudiError(f"{shown(observations)} is not an array of flat observations")
        if rows.shape[1:] != (layout.size,):
            raise LudiError(
                f"a flat observation of {self!r} has shape ({layout.size},), not {rows.shape[1:]}"
            )
        if rows.dtype != np.float32 or not rows.flags.carray:
            with np.errstate(over="ignore", invalid="ignore"):  # such a row is refused below
                rows = np.array(rows, np.float32, order="C")
        states = np.empty((len(rows), self.state_size), np.int64)
        scratch = np.empty(layout.size, np.float32)
        bad = self.run(kernels.restore_rows, rows, layout.low, layout.high, states, scratch)
        if bad >= 0:
            raise LudiError(
                f"observation {bad} is not one of {self!r}: "
                "it was made under other rules, or changed by a wrapper"
            )
        return states

    # Reading states

    def to_move(self, state: State) -> Any:
        """The seat to move."""
        seats = self._rows(state)[:, TO_MOVE]
        return seats.copy() if state.ndim == 2 else int(seats[0])

    def is_over(self, state: State) -> Any:
        """Whether the game has ended."""
        over = self._rows(state)[:, OVER] == 1
        return over if state.ndim == 2 else bool(over[0])

    def key(self, state: State) -> Any:
        """A hash of 63 bits that is equal for equal positions, for a transposition table."""
        rows = self._rows(state)
        keys = np.empty(len(rows), np.int64)
        kernels.write_state_keys(rows, keys)
        return keys if state.ndim == 2 else int(keys[0])

    def mask(self, state: State) -> np.ndarray:
        """An int8 array with 1 for each legal action. A finished game offers bank or pass."""
        masks = self._masks(self._rows(state))
        return masks if state.ndim == 2 else masks[0]

    def observe(self, state: State, seat: Any = None, form: str = "flat") -> Any:
        """The position in one of the `forms`: an array, or for `"graph"` a dict of arrays.

        `seat` is the observer, by default the seat to move. Many states may each have their own.
        """
        rows, chosen = self._rows(state), self.form(form)
        arrays = chosen.arrays(rows, self._seats(rows, seat))
        return chosen.pack(arrays if state.ndim == 2 else [array[0] for array in arrays])

    def form(self, name: str) -> Form:
        """One of the `forms` of the observation, with its `space()` and its `channels`."""
        name = one_of(f"form of {self.title}'s observation", name, self.forms)
        if name != "flat":
            return self._form(name)
        return Form(self, name, self.layout, {"": ((self.layout.size,), np.float32)}, self._flat)

    def views(self, states: State) -> tuple[np.ndarray, np.ndarray]:
        """For each row of states, the flat observation and the mask of the seat to move."""
        rows = self.check_states(states)
        observations = np.empty((len(rows), self.layout.size), np.float32)
        self._flat(rows, rows[:, TO_MOVE].copy(), observations)
        return observations, self._masks(rows)

    def shares(self, state: State) -> np.ndarray | None:
        """Each seat's share of the win. While a game goes on it is `None`, or a row of NaN."""
        shares, _ = self._results(state)
        if state.ndim == 2:
            return shares
        return shares[0] if state[OVER] else None

    def returns(self, state: State) -> np.ndarray:
        """Each seat's reward so far."""
        _, returns = self._results(state)
        return returns if state.ndim == 2 else returns[0]

    def forfeit_result(
        self, seats: int | Sequence[int], state: State | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shares and the final rewards when `seats` forfeit.

        They get nothing. The others split what those seats won in `state`, where stand-ins finished
        the game, or without a finished state the whole win.
        """
        forfeited = np.zeros(self.players, bool)
        for seat in np.ravel(seats).tolist():
            forfeited[whole_number("seat", seat, 0, self.players - 1)] = True
        won = None if state is None else self.shares(self.check_state(state))
        if won is None:
            won, to_split = np.zeros(self.players), 1.0
        else:
            to_split = won[forfeited].sum()
        others = max(self.players - int(forfeited.sum()), 1)
        shares = np.where(forfeited, 0.0, won + to_split / others)
        return shares, (self.players * shares - 1) / max(self.players - 1, 1)

    # Moving

    def play(self, state: State, action: Any, rng: np.random.Generator) -> State:
        """The state after a legal action, with any dice thrown by `rng`.

        Many states take one action each. A finished row takes bank or pass, and stays as it is.
        """
        rows = self._rows(state)
        if state.ndim == 1:
            action, after = self._legal(rows[0], action), rows[0].copy()
            self.run(kernels.play_in_deal, after, action, draw_key(rng))
            return after
        actions = self.check_actions(action, len(rows))
        self.check_offered(rows, actions)
        deals = derive_each(draw_key(rng), np.arange(len(rows)))
        after = np.empty_like(rows)
        self.run(kernels.play_rows, rows, actions, deals, True, after)
        return after

    def play_in_place(self, states: State, actions: np.ndarray, deals: np.ndarray) -> np.ndarray:
        """Play in each row, unchecked, with the luck of its deal. Returns the luck used."""
        actions, lucks = np.array(actions, np.int64), np.array(deals, np.int64)
        self.run(kernels.play_rows, states, actions, lucks, True, states)
        return lucks

    def outcomes(
        self, state: State, action: int, rng: np.random.Generator
    ) -> tuple[State, np.ndarray]:
        """Each distinct result of a legal action's own throw in one state, and their chances.

        Where the turn passes, `rng` draws the next player's first throw, once. So all the throws
        that lose the turn are one state. If they end the game, it shows the dice of one of them.
        """
        state = self.check_state(state)
        action = self._legal(state, action)
        luck = self.run(kernels.draw_luck, state, draw_key(rng))
        lucks, chances = self._chances(state, action, luck)
        after = np.tile(state, (len(lucks), 1))
        self.run(kernels.play_rows, after, np.full(len(lucks), action), lucks, False, after)
        return after, chances

    def symmetric(self, state: State, k: int) -> tuple[State, np.ndarray]:
        """The twin of a state under symmetry `k`, which plays in the same way, and `actions`.

        `actions[a]` does in the twin what `a` does in the state. `k` is below `n_symmetries`, and
        number 0 changes nothing.
        """
        rows = self._rows(state)
        twins, actions = self._twins(rows, whole_number("k", k, 0, self.n_symmetries - 1))
        return (twins, actions) if state.ndim == 2 else (twins[0], actions[0])

    # For people

    def describe(self, state: State, action: int) -> str:
        """A legal action in one state, in words such as "bank 7 points"."""
        state = self.check_state(state)
        return self._describe(state, self._legal(state, action))

    def describe_attempt(self, state: State, action: int) -> str:
        """An action of the action space in words, whether or not it is legal."""
        return self._describe(state, action)

    @abstractmethod
    def text(self, state: State) -> str:
        """One state, drawn in several lines of characters."""

    def picture(self, state: State) -> np.ndarray:
        """One state, drawn as RGB pixels in a uint8 array, by row and column."""
        viewer = importlib.import_module("..viewer", type(self).__module__)
        names = [f"seat {seat}" for seat in range(self.players)]
        return viewer.picture(self, self.check_state(state), names).pixels()

    def show(self, state: State) -> "Snapshot":
        """One state for a notebook, which displays it as the picture. It prints as the text."""
        from ludi_envs.drawing.raster import Snapshot

        return Snapshot(self.picture(state), self.text(state))

    # Checking what users give

    def check_state(self, state: Any) -> State:
        """One state, in an array that compiled code can trust."""
        return self._rows(state, (1,), "a state")[0]

    def check_states(self, states: Any) -> State:
        """Rows of states, in an array that compiled code can trust."""
        return self._rows(states, (2,), "an array of states")

    def check_action(self, action: Any) -> int:
        """`action` as an int within the action space, legal or not."""
        try:
            number = -1 if isinstance(action, bool | np.bool_) else operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self.n_actions:
            raise self._not_an_action(action)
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

    def check_offered(self, states: State, actions: np.ndarray) -> None:
        """Refuse the first row of checked states whose mask does not offer its action."""
        row = self.run(kernels.first_illegal, states, actions, self.n_actions)
        if row >= 0:
            raise LudiError(f"game {row}: {self.illegal_action_error(states[row], actions[row])}")

    def illegal_action_error(self, state: State, action: int) -> LudiError:
        """The error for a whole number that is outside the action space, or illegal in `state`."""
        if not 0 <= action < self.n_actions:
            return LudiError(f"action {action} is illegal: {self._not_an_action(int(action))}")
        if state[OVER]:
            return LudiError(f"action {action} is illegal: the game is over")
        attempt = self.describe_attempt(state, int(action))
        legal = np.flatnonzero(self.mask(state)).tolist()
        return LudiError(
            f"action {action} is illegal here: it tries to {attempt}; "
            f"the legal actions are {shown(legal)}"
        )

    # What a game provides: these four, and those after them where it has the thing

    @abstractmethod
    def _set_up(self) -> None:
        """Settle the options that depend on others, and set the attributes declared above."""

    @abstractmethod
    def _load(self, position: Position) -> State: ...

    @abstractmethod
    def _dump(self, state: State) -> Position: ...

    @abstractmethod
    def _describe(self, state: State, action: int) -> str: ...

    def _form(self, name: str) -> Form:
        raise NotImplementedError

    def _twins(self, states: State, k: int) -> tuple[State, np.ndarray]:
        return states.copy(), np.tile(np.arange(self.n_actions), (len(states), 1))

    def _chances(self, state: State, action: int, luck: int) -> tuple[np.ndarray, np.ndarray]:
        """The luck that leads to each outcome, and its chance. `luck` was drawn at random."""
        if luck:
            raise LudiError(f"{self.title} cannot list the outcomes of an action")
        return np.zeros(1, np.int64), np.ones(1)

    def write_throws(self, luck_used: Sequence[int]) -> list[str]:
        """The throws of a game record, from the luck that each action used."""
        return []

    def read_luck(self, action: int, throws: Sequence[str]) -> int:
        """The luck for `action`, from the next two throws of a record."""
        return 0

    def run(self, kernel: Any, *arguments: Any) -> Any:
        """Call a compiled function on the rules, unchecked. Its argument types must not vary."""
        call = self._kernels.get(kernel)
        if call is None:
            call = self._kernels[kernel] = bound(kernel, self.rules, *arguments)
        return call(self.rules, *arguments)

    def _rows(
        self,
        states: Any,
        ranks: tuple[int, ...] = (1, 2),
        wanted: str = "a state or an array of states",
    ) -> State:
        is_array = isinstance(states, np.ndarray) and states.dtype == np.int64
        if not is_array or states.ndim not in ranks or states.shape[-1] != self.state_size:
            raise LudiError(
                f"not {wanted} of {self.title}: get one from start, load or from_observation"
            )
        if type(states) is not np.ndarray or not states.flags.carray:
            states = np.array(states, order="C")
        rows = states.reshape(-1, self.state_size)
        if (bad := self.run(kernels.first_invalid, rows)) >= 0:
            which = "this state" if states.ndim == 1 else f"state {bad}"
            raise LudiError(
                f"{which} is not one of {self!r}: it was made under other rules, or edited"
            )
        return rows

    def _seats(self, rows: State, seat: Any) -> np.ndarray:
        if seat is None:
            return rows[:, TO_MOVE].copy()
        given = seat.tolist() if isinstance(seat, np.ndarray) else seat
        if not isinstance(given, list | tuple):
            return np.full(len(rows), whole_number("seat", given, 0, self.players - 1))
        if len(given) != len(rows):
            raise LudiError(f"expected {len(rows)} seats, one for each state, not {len(given)}")
        return np.array([whole_number("seat", s, 0, self.players - 1) for s in given], np.int64)

    def _legal(self, state: State, action: Any) -> int:
        action = self.check_action(action)
        if state[OVER] or not self._masks(state[np.newaxis])[0, action]:
            raise self.illegal_action_error(state, action)
        return action

    def _not_an_action(self, action: Any) -> LudiError:
        last = self.n_actions - 1
        return LudiError(f"an action is a whole number from 0 to {last}, not {shown(action)}")

    def _masks(self, rows: State) -> np.ndarray:
        masks = np.empty((len(rows), self.n_actions), np.int8)
        self.run(kernels.offer_rows, rows, np.zeros(len(rows), bool), masks)
        return masks

    def _flat(self, rows: State, seats: np.ndarray, observations: np.ndarray) -> None:
        self.run(kernels.observe_rows, rows, seats, observations)

    def _results(self, states: State) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows(states)
        shares, returns = np.empty((2, len(rows), self.players))
        self.run(kernels.write_results, rows, shares, returns)
        return shares, returns
