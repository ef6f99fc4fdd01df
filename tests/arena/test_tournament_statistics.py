import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from ludi_arena.output import text
from ludi_arena.output.results import summarise
from ludi_arena.stats import scoreboard
from ludi_arena.stats.intervals import bounded_mean, mean_interval
from ludi_arena.stats.sprt import Sprt

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SIMULATION = runpy.run_path(str(BENCHMARKS / "simulated_games.py"))
INTERVALS = runpy.run_path(str(BENCHMARKS / "simulated_intervals.py"))
empty_board, play = SIMULATION["empty_board"], SIMULATION["play"]

# The seats that share each of a deal's two games. The first entrant begins in seat 0.
WINS_BOTH, SPLITS, LOSES_BOTH, DRAWS_BOTH = [1, 2], [1, 1], [2, 1], [3, 3]


def match(*deals):
    board = empty_board(2, 2, len(deals))
    board.winners[0] = np.ravel(deals)
    return summarise(board)


def test_a_match_is_rated_by_elos_formula_with_one_more_draw():
    results = match(*[WINS_BOTH] * 5, *[SPLITS] * 3, LOSES_BOTH, DRAWS_BOTH)
    first, second = results["standings"]
    assert [first[key] for key in ("wins", "draws", "losses", "share")] == [13, 2, 5, 0.7]
    assert first["rating"] == -second["rating"] == pytest.approx(200 * math.log10(14.5 / 6.5))
    assert [seat["share"] for seat in results["seats"]] == [0.65, 0.35]
    assert results["draw_rate"]["mean"] == 0.1
    (gap,), (pairing,) = results["neighbours"], results["pairings"]
    assert 1 / (1 + 10 ** (-gap["low"] / 400)) == pytest.approx(pairing["low"], abs=0.01)


def test_a_clean_sweep_is_finite_and_not_certain():
    results = match(*[WINS_BOTH] * 50)
    best = results["standings"][0]
    assert 100 < best["low"] < best["rating"] - 100 < best["high"] < 1000
    assert 0.9 < results["pairings"][0]["low"] < 0.97
    assert results["neighbours"][0]["told_apart"]
    assert not match(WINS_BOTH)["neighbours"][0]["told_apart"]


@pytest.mark.parametrize(("entrants", "deals"), [(3, 50), (3, 10), (5, 50)])
def test_a_cycle_of_sweeps_is_said_not_to_fit(entrants, deals):
    board = empty_board(entrants, 2, deals)
    for table, (one, other) in enumerate(board.schedule.tables):
        board.winners[table] = (WINS_BOTH if other - one <= entrants // 2 else LOSES_BOTH) * deals
    results = summarise(board)
    said = " ".join(text.warnings(results) + text.findings(results))
    assert len(results["misfit"]["cycle"]) == 3
    assert results["misfit"]["expected"] == pytest.approx(0.5)
    assert "do not fit" in said
    assert "0 beats 1" in said
    assert "cannot be told apart" not in said
    assert results["clear_first"] is None


def test_ratings_can_misfit_without_a_cycle():
    board = empty_board(3, 2, 200)
    board.winners[:] = [SPLITS * 200, WINS_BOTH * 200, SPLITS * 200]
    assert summarise(board)["misfit"]["cycle"] == []


@pytest.mark.parametrize(
    ("elos", "seats"), [([0] * 6, 2), ([0, 100, 300, 900], 2), ([0, 200] * 2, 3)]
)
def test_true_ratings_are_seldom_said_not_to_fit(elos, seats):
    board, rng, alarms = empty_board(len(elos), seats, 50), np.random.default_rng(0), 0
    for _ in range(100):
        play(board, elos, "agent", rng)
        alarms += summarise(board)["misfit"] is not None
    assert alarms <= 5


def test_a_clear_first_place_is_said_in_words():
    assert text.findings(match(*[WINS_BOTH] * 50)) == [
        "First place is clear: 0 is ahead of every other entrant."
    ]
    assert match(*[SPLITS] * 50)["clear_first"] is None


def test_a_constant_sample_is_no_certainty():
    assert mean_interval(np.zeros(20), (0, 1)) == pytest.approx((0, 0, 0.1684), abs=1e-4)
    _, low, high = mean_interval(np.array([0.1 + 0.2, 0.3] * 10), (-1, 1))
    assert (low, high) == pytest.approx((0.081, 0.418), abs=1e-3)


@pytest.mark.parametrize("won", [0, 1, 12, 24, 25])
def test_deals_that_are_won_or_lost_whole_get_clopper_and_pearsons_interval(won):
    (seat, _) = match(*[[1, 1]] * won, *[[2, 2]] * (25 - won))["seats"]
    assert (seat["low"], seat["high"]) == pytest.approx(binomtest(won, 25).proportion_ci())


@pytest.mark.parametrize("model", INTERVALS["MODELS"].values(), ids=list(INTERVALS["MODELS"]))
def test_lopsided_and_even_shares_are_covered(model):
    for share, games in ((0.001, 1000), (0.52, 200), (0.7, 10), (0.97, 50), (0.999, 10)):
        assert INTERVALS["share_coverage"](model, share, games, runs=2000) > 0.93


def test_a_mean_that_rests_on_rare_games_is_covered():
    returns = np.array([0.0] * 98 + [40, 100])
    assert INTERVALS["mean_coverage"](returns, (0, 100), games=50, runs=500) > 0.93


@given(st.lists(st.sampled_from([0, 0.5, 1, 1.5, 2]), min_size=1, max_size=200))
def test_an_interval_stays_within_bounds_and_below_a_clean_sweeps(wins):
    games = np.full(len(wins), 2)
    mean, low, high = bounded_mean(np.array(wins), games, (0, 1))
    assert 0 <= low <= mean <= high <= 1
    assert low <= bounded_mean(games, games, (0, 1)).low < 1


def test_an_even_match_is_little_wider_than_a_normal_interval():
    (pairing,) = match(*[WINS_BOTH, LOSES_BOTH] * 8, *[SPLITS] * 84)["pairings"]
    assert 1 < (pairing["high"] - 0.5) / (1.96 * math.sqrt(16) / 200) < 1.15


def test_split_deals_leave_room_for_a_lead_except_between_copies():
    board = empty_board(2, 2, 100)
    board.winners[0] = SPLITS * 100
    assert summarise(board)["pairings"][0]["high"] > 0.514
    for entrant in board.plan.entrants:
        opened = {f"{entrant.name}.py": "same digest"}
        entrant.identity = {"agent": "act", "named": {}, "opened": opened}
    assert 0.5 < summarise(board)["pairings"][0]["high"] < 0.508


def test_tables_that_repeat_each_other_do_not_make_the_draw_rate_surer():
    board = empty_board(6, 2, 25)
    board.winners[:] = SPLITS * 25
    assert summarise(board)["draw_rate"] == match(*[SPLITS] * 25)["draw_rate"]


def test_the_deal_is_the_unit():
    """The same wins and losses are worth far less when each deal gives both to one side."""
    cancelling = match(*[SPLITS] * 100)["standings"][0]
    repeating = match(*[WINS_BOTH, LOSES_BOTH] * 50)["standings"][0]
    assert cancelling["wins"] == repeating["wins"]
    assert 0 < 10 * cancelling["high"] < repeating["high"]
    assert repeating["high"] == pytest.approx(1.984 * 0.05 * 4 * 200 / math.log(10), rel=0.02)


@pytest.mark.parametrize(("entrants", "seats"), [(4, 2), (5, 3), (2, 3), (3, 8)])
def test_ratings_find_the_true_strengths(entrants, seats):
    elos = np.linspace(150, -150, entrants)
    board = empty_board(entrants, seats, 5000)
    play(board, elos, "seat", np.random.default_rng(0))
    assert [row["rating"] for row in summarise(board)["standings"]] == pytest.approx(elos, abs=8)


def test_reading_deals_in_pieces_changes_nothing(monkeypatch):
    board = empty_board(4, 3, 50)
    play(board, [0, 50, 100, 150], "agent", np.random.default_rng(0))
    whole = summarise(board)
    monkeypatch.setattr(scoreboard, "_CELLS_AT_ONCE", 250)
    assert summarise(board) == whole


def test_a_long_chain_of_sweeps_converges():
    board = empty_board(30, 2, 200)
    board.winners[:] = WINS_BOTH * 200
    standings = summarise(board)["standings"]
    assert [row["name"] for row in standings] == [str(number) for number in range(30)]
    assert standings[0]["rating"] == pytest.approx(-standings[-1]["rating"])


@pytest.mark.slow
@pytest.mark.parametrize(("seats", "luck"), [(2, "agent"), (3, "seat")])
def test_intervals_cover_the_truth(seats, luck):
    held = SIMULATION["coverage"]([0, 50, 100, 300], seats, 60, luck, runs=400)
    assert min(held.values()) >= 0.93, held
    assert max(held["ratings"], held["pairings"]) <= 0.98, held


@pytest.mark.slow
def test_sprt_keeps_to_its_error_rates():
    false_h1, _ = SIMULATION["sprt_outcomes"](0, 40, 0, "agent", runs=1000)
    true_h1, _ = SIMULATION["sprt_outcomes"](0, 40, 40, "agent", runs=1000)
    assert 0.025 < false_h1 < 0.065
    assert 0.025 < 1 - true_h1 < 0.065


def test_sprt_waits_for_a_missing_deal_and_settles_a_match_without_variance():
    test = Sprt(0, 10)
    test.read(np.array([*WINS_BOTH, 1, 0, *WINS_BOTH], np.uint8))
    assert (test.deals, test.decision) == (1, None)
    test.read(np.array(WINS_BOTH + SPLITS * 1000, np.uint8))
    assert test.decision == "H0"
