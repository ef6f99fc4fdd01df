import json

import numpy as np
import pytest

from ludi_agents import make_agent
from ludi_agents.optimal import exact_moves
from ludi_agents.race import solver
from ludi_agents.race.ida_star import solve
from ludi_arena import evaluate
from ludi_arena.regret import regret_lines, regret_meter
from ludi_envs import make_game
from ludi_envs.randomness import evaluation_deals

BEST_TURN = 18.964090162


class Banker:
    def act(self, observation, action_mask):
        return 0

    def act_batch(self, observations, masks):
        return np.zeros(len(masks), int)


@pytest.mark.parametrize(
    ("agent", "points"), [(Banker(), 8.634283074), ("heuristic", 18.821283299), ("random", 0.2324)]
)
def test_the_share_of_the_optimum_is_that_of_the_agents_known_mean(agent, points):
    report = evaluate("Bistrio", agent, 3000, players=1)["regret"]
    error = (report["share_high"] - report["share_low"]) / 4
    assert 0 < error < 0.004
    assert report["share_of_optimum"] == pytest.approx(points / BEST_TURN, abs=3 * error)
    lost_a_turn = report["loss_per_decision"] * report["decisions"] / (3000 * 5)
    assert lost_a_turn == pytest.approx(BEST_TURN - points, rel=0.06)


def test_against_perfect_play_the_share_is_that_of_the_seats_value():
    report = evaluate("Bistrio", "expected_points", 8000, opponent="optimal", seat=1)["regret"]
    assert report["share_of_optimum"] == pytest.approx(0.490 / (1 - 0.466917530), abs=0.008)


@pytest.mark.parametrize("rules", [{"players": 1}, {"rounds": 2}, {"players": 3, "rounds": 1}])
def test_optimal_loses_nothing_against_anyone(rules):
    report = evaluate("Bistrio", "optimal", 300, **rules)["regret"]
    assert (report["share_of_optimum"], report["loss_per_decision"]) == (1, 0)
    assert report["mistakes"] == []


@pytest.mark.parametrize("name", ["Bistrio", "PictoRace"])
def test_a_few_flawless_games_are_no_certainty(name):
    few, many = (evaluate(name, "optimal", games, players=1)["regret"] for games in (5, 50))
    assert few["share_low"] == pytest.approx(0.025 ** (1 / 5))
    assert few["share_low"] < many["share_low"] < many["share_high"] == 1
    assert few["loss_high"] > many["loss_high"] > many["loss_low"] == 0


def test_a_game_that_a_rival_forfeited_is_no_credit_to_the_agent():
    game = make_game("Bistrio", rounds=1)
    states = np.array([game.start_deal(deal) for deal in range(4)])

    def report(games, **more):
        meter = regret_meter(game)
        meter.observe(np.arange(games), states[:games], np.zeros(games, int))
        return meter.report(np.arange(games), np.zeros(games, int), np.ones(games), **more)

    spoiled = report(4, spoiled=[3])
    assert spoiled["share_of_optimum"] == report(3)["share_of_optimum"] < 1
    assert (spoiled["games_judged"], spoiled["games_spoiled"]) == (3, 1)
    assert "left out 1 that a rival forfeited" in "\n".join(regret_lines(spoiled))


@pytest.mark.parametrize("name", ["Bistrio", "PictoRace"])
def test_each_mistake_can_be_checked_from_its_position(name):
    game = make_game(name, players=1, **({"slides": 1} if name == "PictoRace" else {}))
    report = json.loads(json.dumps(evaluate(game, "random", 10)["regret"], allow_nan=False))
    shares = [mistake["share_of_loss"] for mistake in report["mistakes"]]
    assert len(shares) >= 3
    assert shares == sorted(shares, reverse=True)
    for mistake in report["mistakes"]:
        state = game.load(mistake["position"])
        moves = exact_moves(game, state)
        value = {game.describe(state, move.action): move.value for move in moves}
        assert value[mistake["best"]] == pytest.approx(moves[0].value)
        assert abs(value[mistake["played"]] - moves[0].value) == pytest.approx(mistake["loss"])
    assert report["mistakes"][0]["kind"] in "\n".join(regret_lines(report))


@pytest.mark.parametrize("agent", ["heuristic", "random"])
def test_a_racers_losses_add_up_to_its_distance_from_the_optimum(agent):
    game = make_game("PictoRace", players=1, max_turns=20)
    result = evaluate(game, agent, 25)
    starts = map(game.start_deal, evaluation_deals(0, np.arange(25)).tolist())
    optimum = np.mean([1 - (solve(game.rules, state).turns - 1) / 20 for state in starts])
    assert result["regret"]["share_of_optimum"] == pytest.approx(result["mean"] / optimum)


def test_a_bounded_sample_says_so(monkeypatch):
    monkeypatch.setattr(solver, "_MAX_NODES", 150_000)
    monkeypatch.setattr(solver, "_NODES_A_POSITION", 2000)
    report = evaluate("PictoRace", "heuristic", 200, players=1)["regret"]
    assert 0 < report["games_judged"] < 100
    assert report["games_past_budget"] > 0
    text = "\n".join(regret_lines(report))
    assert f"judged {report['games_judged']} of 200 games" in text
    assert "budget" in text


def test_a_forfeit_loses_the_whole_optimum():
    game = make_game("Bistrio", players=1, rounds=1)
    meter, state = regret_meter(game), game.start_deal(0)[np.newaxis]
    meter.observe(np.array([0]), state, make_agent("optimal", game).choose(state, np.array([0])))
    report = meter.report(np.arange(2), np.zeros(2, int), np.array([30.0, -1.0]), forfeited=[1])
    assert report["share_of_optimum"] == pytest.approx(30 / (30 + BEST_TURN))


def test_a_report_of_no_decisions_is_still_plain_data():
    report = regret_meter(make_game("Bistrio")).report(np.arange(1), np.zeros(1, int), np.ones(1))
    assert report["share_of_optimum"] is report["loss_per_decision"] is None
    assert "unknown" in regret_lines(report)[0]


def test_there_is_no_meter_where_no_solver_applies():
    assert regret_meter(make_game("PictoRace")) is None
    assert regret_meter(make_game("Bistrio", players=4)) is None
