import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from ludi_arena.output.results import summarise
from ludi_arena.stats import scoreboard
from ludi_arena.stats.sprt import Sprt

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulated_games.py"))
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
    assert 1 / (1 + 10 ** (-gap["low"] / 400)) == pytest.approx(pairing["low"], abs=1e-3)


def test_a_clean_sweep_is_finite_and_not_certain():
    results = match(*[WINS_BOTH] * 50)
    best = results["standings"][0]
    assert 100 < best["low"] < best["rating"] - 100 < best["high"] < 1000
    assert 0.9 < results["pairings"][0]["low"] < 0.97
    assert results["neighbours"][0]["told_apart"]
    assert not match(WINS_BOTH)["neighbours"][0]["told_apart"]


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


@pytest.mark.parametrize(("seats", "luck"), [(2, "agent"), (3, "seat")])
def test_intervals_cover_the_truth(seats, luck):
    held = SIMULATION["coverage"]([0, 50, 100, 300], seats, 60, luck, runs=800)
    assert all(0.93 <= share <= 0.97 for share in held.values()), held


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
