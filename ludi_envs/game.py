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
    from ludi_envs.drawing.notebook import Snapshot

MAX_STATES = 2**24


class Game(RuleSet, ABC):
    """The rules of one game. States are opaque arrays, and no method changes one.

    Most methods also take many states, as the rows of an array. A state that these rules cannot
    hold, because it was edited or made under other rules, is refused.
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
        """New deals.

        Args:
            rng: Draws the deals.
            count: How many to make, up to 2²⁴.

        Returns:
            One state, or with a `count` that many rows.

        Raises:
            LudiError: `rng` is not a NumPy generator, or `count` is out of range, or too many
                for the memory.
        """
        if count is None:
            return self.start_deal(_draw_key(rng))
        count = whole_number("count", count, 0, MAX_STATES)
        require_memory(8 * self.state_size * count, f"{count:,} states", "count")
        states = np.empty((count, self.state_size), np.int64)
        self.run(kernels.start_rows, states, derive_each(_draw_key(rng), np.arange(count)))
        return states

    def start_deal(self, deal: int) -> State:
        """The start of the deal with this key."""
        state = np.empty(self.state_size, np.int64)
        self.run(kernels.start, state, whole_number("deal", deal, 0, 2**63 - 1))
        return state

    def load(self, position: Position) -> State:
        """The state of a position.

        Args:
            position: Plain data, with the keys that the game's page lists.

        Returns:
            One state.

        Raises:
            LudiError: The position is malformed, does not fit these rules, or is finished.
        """
        state = self._load(position)
        if state[OVER]:
            raise LudiError("this position is a finished game, so play cannot start from it")
        return state

    def dump(self, state: State) -> Position:
        """The position of a state.

        Args:
            state: One state.

        Returns:
            Plain data, which `load` takes if the game is not over.

        Raises:
            LudiError: The state is not one of this game.
        """
        return self._dump(self.check_state(state))

    def from_observation(self, observation: np.ndarray) -> State:
        """The state that a flat observation shows.

        Args:
            observation: What any seat sees, in the `"flat"` form.

        Returns:
            One state.

        Raises:
            LudiError: No position under these rules gives that observation.
        """
        return self.from_observations([observation])[0]

    def from_observations(self, observations: Any) -> State:
        """The states that many flat observations show.

        Args:
            observations: One in each row.

        Returns:
            One state for each row.

        Raises:
            LudiError: No position under these rules gives one of them. The error names its row.
        """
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
        """The seat to move.

        Args:
            state: One state, or many as rows.

        Returns:
            An int, or an array with one for each row.

        Raises:
            LudiError: A state is not one of this game.
        """
        seats = self._rows(state)[:, TO_MOVE]
        return seats.copy() if state.ndim == 2 else int(seats[0])

    def is_over(self, state: State) -> Any:
        """Whether the game has ended.

        Args:
            state: One state, or many as rows.

        Returns:
            A bool, or an array with one for each row.

        Raises:
            LudiError: A state is not one of this game.
        """
        over = self._rows(state)[:, OVER] == 1
        return over if state.ndim == 2 else bool(over[0])

    def key(self, state: State) -> Any:
        """A hash of the position, for a table of those that a search has seen.

        Args:
            state: One state, or many as rows.

        Returns:
            An int of 63 bits, equal for equal positions; or an array with one for each row.

        Raises:
            LudiError: A state is not one of this game.
        """
        rows = self._rows(state)
        keys = np.empty(len(rows), np.int64)
        kernels.write_state_keys(rows, keys)
        return keys if state.ndim == 2 else int(keys[0])

    def mask(self, state: State) -> np.ndarray:
        """The legal actions. A finished game offers only bank or pass.

        Args:
            state: One state, or many as rows.

        Returns:
            An int8 array with 1 for each legal action, and a row for each of many states.

        Raises:
            LudiError: A state is not one of this game.
        """
        masks = self._masks(self._rows(state))
        return masks if state.ndim == 2 else masks[0]

    def observe(self, state: State, seat: Any = None, form: str = "flat") -> Any:
        """The position as one seat sees it.

        Args:
            state: One state, or many as rows.
            seat: The observer, by default the seat to move. Many states may each have their own.
            form: One of `game.forms`.

        Returns:
            An array, or for `"graph"` a dict of arrays, with a row for each of many states.

        Raises:
            LudiError: A state or a seat is not one of this game, or the game lacks the form.
        """
        rows, chosen = self._rows(state), self.form(form)
        arrays = chosen.arrays(rows, self._seats(rows, seat))
        return chosen.pack(arrays if state.ndim == 2 else [array[0] for array in arrays])

    def form(self, name: str) -> Form:
        """One form of the observation.

        Args:
            name: One of `game.forms`.

        Returns:
            The form. `space()` gives its Gymnasium space, and `channels.span(name)` the place of
            one of its channels.

        Raises:
            LudiError: The game lacks that form.
        """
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
        """Each seat's share of the win.

        Args:
            state: One state, or many as rows.

        Returns:
            An array by seat, or `None` while the game goes on. Of many states, each has a row,
            which is NaN while its game goes on.

        Raises:
            LudiError: A state is not one of this game.
        """
        shares, _ = self._results(state)
        return shares if state.ndim == 2 else shares[0] if state[OVER] else None

    def returns(self, state: State) -> np.ndarray:
        """Each seat's reward so far.

        Args:
            state: One state, or many as rows.

        Returns:
            An array by seat, with a row for each of many states.

        Raises:
            LudiError: A state is not one of this game.
        """
        _, returns = self._results(state)
        return returns if state.ndim == 2 else returns[0]

    def forfeit_result(
        self, seats: int | Sequence[int], state: State | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shares and the final rewards when `seats` forfeit.

        They get nothing, and the others split what they won in `state`, where stand-ins finished
        the game. Without a finished state, the others split the whole win.
        """
        others = np.ones(self.players, bool)
        for seat in np.ravel(seats).tolist():
            others[whole_number("seat", seat, 0, self.players - 1)] = False
        won = None if state is None else self.shares(self.check_state(state))
        spare = 1.0 if won is None else won[~others].sum()
        shares = others * ((0.0 if won is None else won) + spare / max(others.sum(), 1))
        return shares, (self.players * shares - 1) / max(self.players - 1, 1)

    # Moving

    def play(self, state: State, action: Any, rng: np.random.Generator) -> State:
        """The state after an action.

        Args:
            state: One unfinished state, or many as rows. A finished row takes bank or pass, and
                stays as it is.
            action: A legal action, or one for each row.
            rng: Throws the dice.

        Returns:
            New states, in the shape of `state`.

        Raises:
            LudiError: An action is illegal, or a state is not one of this game. The error names
                the row.
        """
        rows = self._rows(state)
        if state.ndim == 1:
            action, after = self._legal(rows[0], action), rows[0].copy()
            self.run(kernels.play_in_deal, after, action, _draw_key(rng))
            return after
        actions = self.check_actions(action, len(rows))
        row = self.run(kernels.first_illegal, rows, actions, self.n_actions)
        if row >= 0:
            raise LudiError(f"game {row}: {self.illegal_action_error(rows[row], actions[row])}")
        after = np.empty_like(rows)
        self.run(kernels.play_copies, rows, actions, _draw_key(rng), after)
        return after

    def outcomes(
        self, state: State, action: int, rng: np.random.Generator
    ) -> tuple[State, np.ndarray]:
        """Each distinct result of an action's own throw, with its exact chance.

        All the throws that lose the turn are one state. If they end the game, it shows the dice of
        one of them.

        Args:
            state: One unfinished state.
            action: A legal action.
            rng: Where the turn passes, draws the next player's first throw, once.

        Returns:
            The states, as rows, and their chances, which sum to 1.

        Raises:
            LudiError: The action is illegal, or the state is not one of this game.
        """
        state = self.check_state(state)
        action = self._legal(state, action)
        luck = self.run(kernels.draw_luck, state, _draw_key(rng))
        lucks, chances = self._chances(state, action, luck)
        after = np.tile(state, (len(lucks), 1))
        self.run(kernels.play_each_luck, after, action, lucks)
        return after, chances

    def symmetric(self, state: State, k: int) -> tuple[State, np.ndarray]:
        """The same position in another guise, which plays in the same way.

        Args:
            state: One state, or many as rows.
            k: The symmetry, from 0 to `game.n_symmetries - 1`. Number 0 changes nothing.

        Returns:
            The twin, and `actions`, where `actions[a]` does in the twin what `a` does in the state.
            For many states, both have a row for each.

        Raises:
            LudiError: `k` is out of range, or a state is not one of this game.
        """
        rows = self._rows(state)
        twins, actions = self._twins(rows, whole_number("k", k, 0, self.n_symmetries - 1))
        return (twins, actions) if state.ndim == 2 else (twins[0], actions[0])

    # For people

    def describe(self, state: State, action: int) -> str:
        """An action in words.

        Args:
            state: One state.
            action: A legal action.

        Returns:
            A phrase such as "bank 7 points".

        Raises:
            LudiError: The action is illegal, or the state is not one of this game.
        """
        state = self.check_state(state)
        return self._describe(state, self._legal(state, action))

    @abstractmethod
    def text(self, state: State) -> str:
        """The position drawn in characters.

        Args:
            state: One state.

        Returns:
            Several lines of text.

        Raises:
            LudiError: The state is not one of this game.
        """

    def picture(self, state: State) -> np.ndarray:
        """The position drawn as an image.

        Args:
            state: One state.

        Returns:
            RGB pixels as uint8, by row and column.

        Raises:
            LudiError: The state is not one of this game.
        """
        viewer = importlib.import_module("..viewer", type(self).__module__)
        names = [f"seat {seat}" for seat in range(self.players)]
        return viewer.picture(self, self.check_state(state), names).pixels()

    def show(self, state: State) -> "Snapshot":
        """The position for a notebook.

        Args:
            state: One state.

        Returns:
            An object that a notebook displays as the picture, and that prints as the text.

        Raises:
            LudiError: The state is not one of this game.
        """
        from ludi_envs.drawing.notebook import Snapshot

        return Snapshot(self.picture(state), self.text(state))

    # Checking what users give

    def check_state(self, state: Any) -> State:
        """One state, in an array that compiled code can trust."""
        return self._rows(state, ranks=(1,))[0]

    def check_states(self, states: Any) -> State:
        """Rows of states, in an array that compiled code can trust."""
        return self._rows(states, ranks=(2,))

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
        if kernel not in self._kernels:
            self._kernels[kernel] = bound(kernel, self.rules, *arguments)
        return self._kernels[kernel](self.rules, *arguments)

    def _rows(self, states: Any, ranks: tuple[int, ...] = (1, 2)) -> State:
        is_array = isinstance(states, np.ndarray) and states.dtype == np.int64
        if not is_array or states.ndim not in ranks or states.shape[-1] != self.state_size:
            wanted = " or ".join(("a state", "an array of states")[rank - 1] for rank in ranks)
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

    def _masks(self, rows: State) -> np.ndarray:
        masks = np.empty((len(rows), self.n_actions), np.int8)
        self.run(kernels.offer_rows, rows, masks)
        return masks

    def _flat(self, rows: State, seats: np.ndarray, observations: np.ndarray) -> None:
        self.run(kernels.observe_rows, rows, seats, observations)

    def _results(self, states: State) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows(states)
        shares, returns = np.empty((2, len(rows), self.players))
        self.run(kernels.write_results, rows, shares, returns)
        return shares, returns


def _draw_key(rng: object) -> int:
    if not isinstance(rng, np.random.Generator):
        raise LudiError(f"rng must be a numpy.random.Generator, not {shown(rng)}")
    return draw_key(rng)
