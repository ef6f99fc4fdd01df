"""Moves, given what each scoreboard is worth: their values, and an agent that makes the best."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.lanes import LANES, aligned_rows, filled, load, side_by_side, store
from ludi_agents.bistrio.exact.lattice import Lattice, kept_class
from ludi_agents.bistrio.exact.scoreboards import MAX_WORK, Valuation, scoreboards_of
from ludi_agents.bistrio.exact.turn import ANY, TurnSolver
from ludi_envs.agent import KeyedAgent
from ludi_envs.bistrio.constants import BANK, N_ACTIONS
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import BistrioRules, is_legal
from ludi_envs.bistrio.state import ROLLS, SCORE
from ludi_envs.constants import State
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.vectors import Vector, exceeds, pick

TOLERANCE = 1e-9  # values this close differ only by rounding and tie-breaking

_BLOCK = 4096
_MAX_STRATEGY_BYTES = 200_000_000
_MARGIN = 1 + 1e-14  # rounding must not make a reroll look better than an equal bank

Receiver = Callable[[np.ndarray, np.ndarray], None]


class _Strategy(NamedTuple):
    """How to play a turn from any throw whose level is at least `lowest`."""

    lowest: int
    table: np.ndarray


# By the rules of a turn and its stakes, for all the agents of a process.
_strategies: OrderedDict[tuple[object, ...], _Strategy] = OrderedDict()


class BestMoves(KeyedAgent):
    """Plays each turn for the stakes that `solution` gives it."""

    def __init__(self, game: Bistrio, seed: int | None, solution: Valuation) -> None:
        super().__init__(game, seed)
        self._solution = solution
        variant = game.options["variant"], game.rules.must_improve
        self._turn_rules = *variant, game.scoring, type(solution.turn)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        stakes, scoreboard_of = _distinct_stakes(self._solution, states)
        worths = self._solution.worth(stakes)[:, :, 0]
        names = [(*self._turn_rules, worth.tobytes()) for worth in worths]
        rows_of = np.split(np.argsort(scoreboard_of), np.bincount(scoreboard_of).cumsum()[:-1])
        actions = np.empty(len(states), np.int64)
        waiting: dict[tuple[object, ...], list[int]] = {}
        lowest = self._lowest_level(states)
        for scoreboard, name in enumerate(names):
            strategy = _strategies.pop(name, None)
            if strategy and strategy.lowest > lowest:  # these stakes recur, so solve them whole
                strategy, lowest = None, 0
            if strategy is None:
                waiting.setdefault(name, []).append(scoreboard)
            else:
                _strategies[name] = strategy
                self._follow(strategy, worths[scoreboard], states, rows_of[scoreboard], actions)
        for start in range(0, len(waiting), LANES):
            batch = list(waiting.values())[start : start + LANES]
            firsts = [scoreboards[0] for scoreboards in batch]
            strategies = self._make_strategies(worths[firsts], lowest)
            for scoreboards, strategy in zip(batch, strategies, strict=True):
                _remember(names[scoreboards[0]], strategy)
                for scoreboard in scoreboards:
                    self._follow(strategy, worths[scoreboard], states, rows_of[scoreboard], actions)
        return actions

    def _lowest_level(self, states: State) -> int:
        """The lowest level of throw that these turns can still need. Solving skips those below."""
        turn = self._solution.turn
        if turn.rules.set_aside or not turn.rules.must_improve or not len(states):
            return 0
        return int(np.searchsorted(turn.points, states[:, SCORE].min()))

    def _make_strategies(self, worths: np.ndarray, lowest: int) -> list[_Strategy]:
        """Solve turns. A strategy is what to keep by rolls and throw, or `set_aside`'s rerolls."""
        turn = self._solution.turn.from_level(lowest)
        lanes = side_by_side(worths)
        rules, n_classes = turn.rules, len(turn.lattice.examples)
        if rules.set_aside:
            lanes = worths[0] if len(worths) == 1 else lanes
            strategies = np.empty((lanes[0].size, len(turn.passes), n_classes))
            turn.solve(lanes, visit=lambda number, rows: np.copyto(strategies[:, number], rows.T))
        else:
            banking = np.arange(turn.lattice.n_throws, dtype=np.uint16)
            strategies = np.tile(banking, (LANES, max(rules.max_rolls, 1), 1))
            best, choices = aligned_rows(n_classes), aligned_rows(n_classes)

            def note(number: int, rerolls: np.ndarray) -> None:
                rolls, _, throws, parts = turn.passes[number]
                _choose_keeps(
                    turn.lattice, turn.levels, lanes, parts, throws, rerolls, best, choices
                )
                strategies[:, max(rolls - 1, 0), throws] = choices[throws].T

            turn.solve(lanes, visit=note)
        return [_Strategy(lowest, table.copy()) for table in strategies[: len(worths)]]

    def _follow(
        self,
        strategy: _Strategy,
        worth: np.ndarray,
        states: State,
        rows: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Write the strategy's action for each of `rows`."""
        turn, table = self._solution.turn, strategy.table
        if turn.rules.set_aside:
            banks = worth[np.searchsorted(turn.points, states[rows, SCORE])]
            passes = _pass_numbers(turn, states[rows])
            _follow_values(
                turn.rules, turn.lattice.classes, table, passes, banks, states, rows, actions
            )
        else:
            _follow_keeps(turn.lattice.classes, table, states, rows, actions)


def _remember(name: tuple[object, ...], strategy: _Strategy) -> None:
    _strategies[name] = strategy
    if len(_strategies) % LANES == 0:
        size = sum(known.table.nbytes for known in list(_strategies.values()))
        while size > _MAX_STRATEGY_BYTES:
            size -= _strategies.popitem(last=False)[1].table.nbytes


def value_moves(
    solution: Valuation, states: State, receive: Receiver, max_work: float = MAX_WORK
) -> None:
    """Call `receive(rows, values)` until each state's row has come once, in no fixed order.

    `values` has a column for each action, and -inf where one is illegal.
    """
    turn = solution.turn
    stakes, scoreboard_of = _distinct_stakes(solution, states, max_work)
    worths = solution.worth(stakes)[:, :, 0]
    worths, worth_of = np.unique(worths, axis=0, return_inverse=True)
    worth_of = worth_of.reshape(-1)[scoreboard_of]
    passes = _pass_numbers(turn, states)
    levels = np.searchsorted(turn.points, states[:, SCORE])

    def read(group: np.ndarray, number: int, rerolls: np.ndarray) -> None:
        """Value the moves of those states in `group` whose rerolls this pass has found."""
        here = group[passes[group] == number]
        for start in range(0, len(here), _BLOCK):
            rows = here[start : start + _BLOCK]
            values = np.empty((len(rows), N_ACTIONS))
            lanes = worth_of[rows] % LANES
            _write_rerolls(turn.rules, turn.lattice.classes, rerolls, states[rows], lanes, values)
            values[:, BANK] = worths[worth_of[rows], levels[rows]]
            receive(rows, values + stakes[scoreboard_of[rows], 0, :1])

    for start in range(0, len(worths), LANES):
        group = np.flatnonzero(worth_of // LANES == start // LANES)
        turn.solve(side_by_side(worths[start : start + LANES]), visit=partial(read, group))


def _distinct_stakes(
    solution: Valuation, states: State, max_work: float = MAX_WORK
) -> tuple[np.ndarray, np.ndarray]:
    """The stakes of each distinct scoreboard, and which of them each state has."""
    keys = scoreboards_of(solution.rules, states).keys
    _, first, scoreboard_of = np.unique(keys, return_index=True, return_inverse=True)
    return solution.stakes(states[first], max_work), scoreboard_of


def _pass_numbers(turn: TurnSolver, states: State) -> np.ndarray:
    """The pass that values each state's rerolls. Any will do for a state that has none."""
    numbers = np.zeros(len(states), np.int64)
    for number, (rolls, level, _, _) in enumerate(turn.passes):
        fits = np.ones(len(states), bool)
        if rolls != ANY:
            fits &= states[:, ROLLS] == rolls
        if level != ANY:
            fits &= states[:, SCORE] == turn.points[level]
        numbers[fits] = number
    return numbers


@compiled
def _write_rerolls(
    rules: BistrioRules,
    classes: np.ndarray,
    rerolls: np.ndarray,
    states: State,
    lanes: np.ndarray,
    values: np.ndarray,
) -> None:
    for row in range(len(states)):
        for action in range(N_ACTIONS):
            value = rerolls[kept_class(classes, states[row], action), lanes[row]]
            values[row, action] = value if is_legal(rules, states[row], action) else -np.inf


@compiled
def _choose_keeps(
    lattice: Lattice,
    levels: np.ndarray,
    worth: np.ndarray,
    parts: np.ndarray,
    throws: np.ndarray,
    rerolls: np.ndarray,
    best: np.ndarray,
    choices: np.ndarray,
) -> None:
    """Write the class that each throw does best to keep: its own, if it should be banked."""
    nothing = parts[0]
    store(best, nothing, load(rerolls, nothing))
    store(choices, nothing, filled(worth, float(nothing)))
    for kept in parts[1:]:
        _choose_within(lattice, kept, load(rerolls, kept), best, choices)
    for throw in throws:
        _choose_within(lattice, throw, load(worth, levels[throw]) * _MARGIN, best, choices)


@inlined
def _choose_within(
    lattice: Lattice, kept: int, value: Vector, best: np.ndarray, choices: np.ndarray
) -> None:
    """Write the better of keeping all of `kept`, which is worth `value`, and of keeping fewer."""
    choice = filled(best, float(kept))
    for die in range(9):
        fewer = lattice.smaller[kept, die]
        gains = exceeds(load(best, fewer), value)
        value = pick(gains, load(best, fewer), value)
        choice = pick(gains, load(choices, fewer), choice)
    store(best, kept, value)
    store(choices, kept, choice)


@compiled
def _follow_keeps(
    classes: np.ndarray, strategy: np.ndarray, states: State, rows: np.ndarray, actions: np.ndarray
) -> None:
    for row in rows:
        state, action = states[row], BANK
        wanted = strategy[min(state[ROLLS], len(strategy)) - 1, kept_class(classes, state, BANK)]
        while kept_class(classes, state, action) != wanted:
            action += 1
        actions[row] = action


@compiled
def _follow_values(
    rules: BistrioRules,
    classes: np.ndarray,
    strategy: np.ndarray,
    passes: np.ndarray,
    banks: np.ndarray,
    states: State,
    rows: np.ndarray,
    actions: np.ndarray,
) -> None:
    for index, row in enumerate(rows):
        actions[row], best = BANK, banks[index] * _MARGIN
        for action in range(1, N_ACTIONS):
            if is_legal(rules, states[row], action):
                value = strategy[passes[index], kept_class(classes, states[row], action)]
                if value > best:
                    actions[row], best = action, value
