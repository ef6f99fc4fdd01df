"""What is measured of a rule set from its records, and which differences are beyond chance."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from ludi_agents.solver import PerfectPlay
from ludi_arena.games_file import GAMES_FILE
from ludi_arena.plan import load_plan
from ludi_arena.stats import intervals
from ludi_envs.game import Game
from ludi_envs.records import Record, parse_record, record_lines, replay
from ludi_envs.registry import require_part

_LEVEL = 0.05
_ROUNDING = 1e-9
# As if a few more deals had differed by the whole range, so that a constant sample proves little.
_PRIOR_DEALS = 4


class Measure(NamedTuple):
    title: str
    meaning: str
    is_rate: bool = True
    has_even_share: bool = False  # it is read against one over the number of players


MEASURES = {
    "draw_rate": Measure("Drawn", "How often the win is shared, when the agent plays itself."),
    "first_seat_share": Measure(
        "First seat",
        "The first seat's share of the win, when the agent plays itself.",
        has_even_share=True,
    ),
    "turns": Measure("Turns", "The length of a game, in the turns of all seats.", is_rate=False),
    "choices": Measure(
        "Choices", "The legal actions on offer in a turn, over all its decisions.", is_rate=False
    ),
    "skill": Measure(
        "Skill",
        "The agent's share of the win, with heuristic in every other seat.",
        has_even_share=True,
    ),
    "leader_loses": Measure(
        "Leader loses", "How often a sole leader at half time gets no share of the win."
    ),
}


@dataclass
class Sample:
    """By deal: what was counted, and in how many games. `bounds` are of a mean that is no rate."""

    sums: np.ndarray
    games: np.ndarray
    bounds: tuple[float, float] | None = None
    exact: float | None = None
    may_exceed_bounds: bool = False

    def add(self, deal: int, value: float) -> None:
        self.sums[deal] += value
        self.games[deal] += 1

    @property
    def value(self) -> float | None:
        if self.exact is None and self.games.any():
            return float(self.sums.sum() / self.games.sum())
        return self.exact

    def figure(self) -> dict[str, Any]:
        value, bounds = self.value, self.bounds or (0, 1)
        if value is None or self.exact is not None:
            low = high = value
        elif self.may_exceed_bounds:
            _, low, high = intervals.mean_interval(self.sums[self.games > 0], bounds)
            low = max(low, bounds[0])
        else:
            _, low, high = intervals.bounded_mean(self.sums, self.games, bounds)
        return {"value": value, "low": low, "high": high, "exact": self.exact is not None}


@dataclass
class Samples:
    """One rule set's samples, by measure and by seat, and the games that each name forfeited."""

    measures: dict[str, Sample]
    seats: list[Sample]
    forfeits: dict[str, dict[str, Any]] = field(default_factory=dict)

    def note_forfeit(self, record: Record) -> None:
        if forfeit := record["result"].get("forfeit"):
            name = record["seats"][forfeit["seat"]]
            first = {"name": name, "games": 0, "first_reason": forfeit["reason"]}
            self.forfeits.setdefault(name, first)["games"] += 1


def read_samples(
    game: Game, deals: int, self_play: Path, skill: Path, exact: PerfectPlay | None
) -> Samples:
    """One rule set's samples, from its two matches. What is `exact` replaces its sample."""
    measures = {key: Sample(*np.zeros((2, deals))) for key in MEASURES}
    seats = [measures["first_seat_share"]]
    seats += [Sample(*np.zeros((2, deals))) for _ in range(1, game.players)]
    samples = Samples(measures, seats)
    leader = require_part(game, "ludi_agents", "leader")
    fewest, most = measures["turns"].bounds = leader.turn_range(game)
    measures["choices"].bounds = 1, game.n_actions
    measures["choices"].may_exceed_bounds = True  # a turn may hold several decisions
    for record in map(parse_record, record_lines(self_play / GAMES_FILE)):
        samples.note_forfeit(record)
        if not record["result"].get("forfeit"):  # which would say nothing of the rules
            _add_game(samples, leader, record)
    name = load_plan(skill).names[0]
    for record in map(parse_record, record_lines(skill / GAMES_FILE)):
        samples.note_forfeit(record)
        share = record["result"]["shares"][record["seats"].index(name)]
        measures["skill"].add(record["deal"], share)
    if exact:
        measures["draw_rate"].exact, measures["turns"].exact = exact.draw_rate, exact.turns
        for sample, share in zip(seats, exact.shares, strict=True):
            sample.exact = share
    if fewest == most:
        measures["turns"].exact = float(most)
    return samples


def _add_game(samples: Samples, leader: Any, record: Record) -> None:
    game, replayed = replay(record)
    states, measures = np.array(replayed), samples.measures
    deal, shares = record["deal"], record["result"]["shares"]
    turns = leader.turns_played(game, states)
    measures["draw_rate"].add(deal, max(shares) < 1)
    for sample, share in zip(samples.seats, shares, strict=True):
        sample.add(deal, share)
    measures["turns"].add(deal, turns[-1])
    _, masks = game.views(states[:-1])
    measures["choices"].add(deal, masks.sum() / turns[-1])
    # Half time ends a round, so that every seat has had as many turns.
    if half_time := turns[-1] // 2 // game.players * game.players:
        progress = leader.progress(game, states[np.argmax(turns == half_time)])
        if progress.count(furthest := max(progress)) == 1:
            measures["leader_loses"].add(deal, shares[progress.index(furthest)] == 0)


def real_differences(samples: Sequence[Sample]) -> list[tuple[int, int]]:
    """The pairs (higher, lower) that differ. By Holm's rule, 5% is the risk of any false one."""
    values = {i: value for i, sample in enumerate(samples) if (value := sample.value) is not None}
    highest_first = sorted(values, key=lambda index: -values[index])
    tests = sorted(
        (_p_value(values[high] - values[low], samples[high], samples[low]), (high, low))
        for high, low in itertools.combinations(highest_first, 2)
    )
    real = []
    for rank, (p_value, pair) in enumerate(tests):
        if p_value > _LEVEL / (len(tests) - rank):
            break
        real.append(pair)
    return sorted(real)


def _p_value(gap: float, one: Sample, other: Sample) -> float:
    """A paired t-test of the gap. It goes deal by deal, so that shared luck cancels out."""
    sampled = [sample for sample in (one, other) if sample.exact is None]
    if gap <= _ROUNDING:
        return 1.0
    if not sampled:
        return 0.0
    deals = min(np.count_nonzero(sample.games) for sample in sampled)
    if deals < 2:
        return 1.0
    seen = np.concatenate([sample.sums[sample.games > 0] for sample in sampled])
    span = max(np.ptp(seen), gap) if one.bounds else 1
    variance = ((_errors(one) - _errors(other)) ** 2).sum() * deals / (deals - 1)
    error = np.sqrt(variance + _PRIOR_DEALS * (span / deals) ** 2)
    return float(2 * stdtr(deals - 1, -gap / error))


def _errors(sample: Sample) -> np.ndarray:
    """How far each deal pulls the sample's value."""
    if sample.exact is not None:
        return np.zeros(len(sample.sums))
    return (sample.sums - sample.value * sample.games) / sample.games.sum()
