"""The Bistrio solver, against values computed separately and against the rules themselves."""

import copy
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from ludi_agents import make_agent
from ludi_agents.bistrio.exact import solution as solutions
from ludi_agents.bistrio.exact.agent import value_moves
from ludi_agents.bistrio.exact.solution import Solution, solve_game
from ludi_agents.bistrio.odds import TRANSITIONS
from ludi_agents.optimal import exact_moves
from ludi_agents.solver import find_solver
from ludi_arena import evaluate
from ludi_envs import LudiError, make_game
from ludi_envs.bistrio.constants import HANDS
from ludi_envs.bistrio.dice import THROW_BITS
from ludi_envs.bistrio.state import DICE, ROLLS, ROUND, SCORE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE
from ludi_envs.jit import kernels

THROWS = Path(__file__).with_name("throw_values.jsonl").read_text().splitlines()

RULES = [
    {"players": 1},
    {"players": 1, "variant": "four_rolls", "must_improve": True, "runs": "purist"},
    {"players": 1, "variant": "set_aside"},
    {"players": 1, "variant": "set_aside", "must_improve": True},
    {"players": 1, "target": 20, "rounds": 3},
    {"rounds": 2},
    {"rounds": 2, "variant": "four_rolls", "runs": "purist"},
    {"rounds": 1, "variant": "set_aside"},
    {"rounds": 3, "target": 25},
    {"rounds": 3, "target": 25, "finish_round": True},
    {"rounds": 1, "players": 3},
    {"rounds": 1, "players": 4, "variant": "four_rolls"},
    {"rounds": 2, "hollow_square_points": 9, "full_square_points": 120},
    {"rounds": 2, "target": 40, "line_points": 6, "full_square_points": 0},
]
PRICES = ("line_points", "crossing_points", "hollow_square_points", "full_square_points")
_SLOW_RULES = pytest.param(RULES[3], marks=pytest.mark.slow)
each_rules = pytest.mark.parametrize("rules", [*RULES[:3], _SLOW_RULES, *RULES[4:]], ids=str)


def all_values(solution, states):
    values = np.full((len(states), 512), np.nan)
    value_moves(solution, states, values.__setitem__)
    return values


def positions_in_play(game, games):
    """States from games in which each move is a bank or a reroll of a few dice."""
    rng, states = np.random.default_rng(5), []
    for _ in range(games):
        state = game.start(rng)
        while game.shares(state) is None:
            states.append(state)
            few = [a for a in np.flatnonzero(game.mask(state)).tolist() if a.bit_count() <= 4]
            state = game.play(state, rng.choice(few) if rng.random() < 0.6 else 0, rng)
    return np.array(states)


@pytest.mark.parametrize(
    ("variant", "runs", "points"),
    [
        ("standard", "permissive", 18.964090162),
        ("standard", "purist", 11.881064504),
        ("four_rolls", "permissive", 31.148588676),
        ("four_rolls", "purist", 21.287113125),
        ("set_aside", "permissive", 35.541785361),
        ("set_aside", "purist", 24.598178726),
    ],
)
def test_points_a_turn(variant, runs, points):
    game = make_game("Bistrio", players=1, variant=variant, runs=runs)
    assert Solution(game).start_values() == pytest.approx([points], abs=1e-8)


@pytest.mark.parametrize(
    ("runs", "prices", "variant", "points"),
    [
        ("permissive", (3, 1, 20, 50), "standard", 14.060040747),
        ("permissive", (3, 1, 20, 50), "four_rolls", 25.365368068),
        ("purist", (4, 2, 30, 60), "standard", 16.426423702),
        ("purist", (4, 2, 30, 60), "four_rolls", 26.792129221),
    ],
)
def test_points_a_turn_at_other_prices(runs, prices, variant, points):
    prices = dict(zip(PRICES, prices, strict=True))
    game = make_game("Bistrio", players=1, variant=variant, runs=runs, **prices)
    assert solve_game(game).start_values() == pytest.approx([points], abs=1e-8)


@pytest.mark.parametrize("agent", ["optimal", "expected_points", "mcts(simulations=600)"])
def test_doubling_every_price_changes_no_share(agent):
    doubled = dict(zip(PRICES, (6, 2, 60, 100), strict=True))
    usual, dear = (
        evaluate("Bistrio", agent, 6, rounds=2, opponent="optimal", **prices)
        for prices in ({}, doubled)
    )
    assert (dear["share"], dear["moves_per_game"]) == (usual["share"], usual["moves_per_game"])


@pytest.mark.parametrize("rules", [{"rounds": 1}, {"rounds": 2, "target": 20}], ids=str)
def test_perfect_plays_draws_and_turns_agree_with_simulation(rules):
    game, agent = (
        make_game("Bistrio", **rules),
        make_agent("optimal", make_game("Bistrio", **rules)),
    )
    states, rng = game.start(np.random.default_rng(0), 20_000), np.random.default_rng(1)
    while (playing := np.flatnonzero(~game.is_over(states))).size:
        states[playing] = game.play(states[playing], agent.choose(states[playing], playing), rng)
    _, draw_rate, turns = find_solver(game).perfect_play()
    drawn, lengths = game.returns(states)[:, 0] == 0, 2 * states[:, ROUND] + states[:, TO_MOVE]
    for exact, sample in ((draw_rate, drawn), (turns, lengths)):
        assert exact == pytest.approx(sample.mean(), abs=3 * sample.std() / 20_000**0.5 + 1e-9)


@pytest.mark.parametrize(
    ("rounds", "share"), [(1, 0.429896687), (2, 0.451980301), (5, 0.466917530)]
)
def test_the_first_seats_share(rounds, share):
    values = Solution(make_game("Bistrio", rounds=rounds)).start_values()
    assert values == pytest.approx([share, 1 - share], abs=1e-8)


@pytest.mark.parametrize("runs", ["permissive", "purist"])
def test_the_value_of_a_throw(runs):
    game = make_game("Bistrio", players=1, runs=runs)
    for case in map(json.loads, THROWS):
        _, value, words = exact_moves(game, game.load({"dice": case["dice"]}))[0]
        assert value == pytest.approx(case[runs]["value"], abs=1e-8)
        assert words == f"{value:.1f} points"


@each_rules
def test_a_move_is_worth_the_mean_of_what_the_rules_make_of_it(rules):
    game, rng = make_game("Bistrio", **rules), np.random.default_rng(0)
    solution = Solution(game)
    before, actions, outcomes = [], [], []
    for state in positions_in_play(game, 8):
        few = [a for a in np.flatnonzero(game.mask(state)).tolist() if a.bit_count() <= 2]
        for action in {0, int(rng.choice(few))}:
            before.append(state)
            actions.append(action)
            faces = [range(1, 7) if action >> die & 1 else [1] for die in range(9)]
            for throw in itertools.product(*faces):
                after, luck = state.copy(), int("".join(map(str, throw)), 8)
                kernels.play_with_luck(game.rules, after, action, luck << THROW_BITS | luck)
                outcomes.append((len(before) - 1, after))
    before, (origin, after) = np.array(before), map(np.array, zip(*outcomes, strict=True))

    mover = before[origin, TO_MOVE]
    same_turn = (after[:, [ROUND, TO_MOVE]] == before[origin][:, [ROUND, TO_MOVE]]).all(axis=1)
    worth = np.zeros(len(after))
    worth[same_turn] = all_values(solution, after[same_turn]).max(axis=1)
    for row in np.flatnonzero(~same_turn):
        if game.players == 1:
            worth[row] = after[row, TOTALS] - before[origin[row], TOTALS]
        if after[row, OVER] and game.players > 1:
            worth[row] = game.shares(after[row])[mover[row]]
        elif not after[row, OVER] and not solution.each_turn_alike:
            worth[row] += solution.values_of(after[[row]])[0, mover[row]]
    means = np.bincount(origin, worth) / np.bincount(origin)
    claimed = all_values(solution, before)[np.arange(len(before)), actions]
    assert claimed == pytest.approx(means, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("rules", [RULES[1], RULES[3], RULES[9], RULES[10]], ids=str)
def test_a_game_is_worth_the_mean_of_its_first_throws(rules):
    game = make_game("Bistrio", **rules)
    hands = np.array(list(itertools.combinations_with_replacement(range(56), 3)))
    orders = np.array([len(set(itertools.permutations(three))) for three in hands.tolist()])
    states = np.zeros((len(hands), game.state_size), np.int64)
    states[:, DICE : DICE + 9], states[:, ROLLS] = HANDS[hands].reshape(-1, 9), 1
    states[:, SCORE] = game.rules.scores[tuple(hands.T)]
    solution, best = Solution(game), np.empty(len(states))
    value_moves(solution, states, lambda rows, values: best.put(rows, values.max(axis=1)))
    chances = TRANSITIONS[0][hands].prod(axis=1) * orders
    assert chances @ best == pytest.approx(solution.start_values()[0], abs=1e-8)


@each_rules
def test_optimal_plays_a_best_move_whatever_shares_its_batch(rules):
    game = make_game("Bistrio", **rules)
    states, agent = positions_in_play(game, 10), make_agent("optimal", game)
    values, keys = all_values(solve_game(game), states), np.arange(len(states))
    actions = agent.choose(states, keys)
    assert values[keys, actions] == pytest.approx(values.max(axis=1), abs=1e-9)
    assert ((values > -np.inf) == game.views(states)[1]).all()
    assert [agent.choose(states[[row]], keys[:1])[0] for row in keys] == actions.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "rules", "seat", "expected"),
    [
        ("optimal", {}, 0, 0.466917530),
        ("expected_points", {}, 0, 0.449),
        ("expected_points", {}, 1, 0.490),
        ("optimal", {"players": 3, "rounds": 1}, 1, None),
        ("optimal", {"players": 3, "rounds": 1}, 2, None),
        ("optimal", {"target": 12}, 1, None),
    ],
    ids=str,
)
def test_simulated_play_agrees(agent, rules, seat, expected):
    game = make_game("Bistrio", **rules)
    expected = expected or solve_game(game).start_values()[seat]
    result = evaluate(game, agent, 20_000, opponent="optimal", seat=seat, regret=False)
    assert result["share"] == pytest.approx(expected, abs=0.0105)  # three standard errors


@pytest.mark.bounds
def test_the_scoreboard_changes_the_move():
    game = make_game("Bistrio")
    dice = next(c["dice"] for c in map(json.loads, THROWS) if c["permissive"]["score"] == 30)

    def move(agent, scores):
        state = game.load({"dice": dice, "scores": scores, "round": 4, "to_move": 1})
        return make_agent(agent, game).act(game.observe(state), game.mask(state))

    assert move("optimal", [29, 0]) == move("expected_points", [40, 0]) == 0
    assert move("optimal", [40, 0]) != 0


def test_a_scoreboard_that_play_cannot_reach_is_solved_too():
    game = make_game("Bistrio", rounds=2)
    dice = json.loads(THROWS[0])["dice"]
    values = [
        exact_moves(game, game.load({"dice": dice, "scores": scores}))[0].value
        for scores in ([0, 101], [0, 1], [0, 0], [901, 900], [101, 0])
    ]
    assert 0 == values[0] < values[1] < values[2] < values[3] < values[4] == 1


@pytest.mark.parametrize(
    "rules", [{"players": 3}, {"players": 8}, {"target": 100}, {"rounds": 10_000}], ids=str
)
def test_too_large_a_game_is_refused_and_expected_points_plays_it(rules):
    game = make_game("Bistrio", **rules)
    with pytest.raises(LudiError, match="expected_points"):
        make_agent("optimal", game)
    assert exact_moves(game, game.start_deal(0)) is None
    alone = make_game("Bistrio", players=1)
    last = {"to_move": game.players - 1, "round": 1, "scores": [9] * game.players}
    for case in map(json.loads, THROWS[::4]):
        state = game.load({"dice": case["dice"], **last})
        action = make_agent("expected_points", game).act(game.observe(state), game.mask(state))
        moves = exact_moves(alone, alone.load({"dice": case["dice"]}))
        assert {move.action: move.value for move in moves}[action] == pytest.approx(moves[0].value)


def test_the_end_of_too_large_a_game_is_still_exact():
    large, small = (make_game("Bistrio", players=3, rounds=rounds) for rounds in (5, 1))
    dice = json.loads(THROWS[3])["dice"]
    late = exact_moves(large, large.load({"dice": dice, "scores": [70, 70, 70], "round": 4}))
    assert late == exact_moves(small, small.load({"dice": dice}))


def test_a_solution_is_cached_by_its_rules_and_rebuilt_when_damaged(tmp_path, monkeypatch):
    games = [make_game("Bistrio", rounds=2, runs=runs) for runs in ("permissive", "purist")]
    monkeypatch.setenv("LUDI_CACHE_DIR", str(tmp_path))
    solves, solve = [], Solution._solve
    monkeypatch.setattr(Solution, "_solve", lambda *given: solves.append(solve(*given)))

    def first_seats():
        solutions._solve_game.cache_clear()
        return [solve_game(game).start_values()[0] for game in games]

    values = first_seats()
    assert values[0] == pytest.approx(0.451980301) != values[1]
    assert (first_seats(), len(solves)) == (values, 2)
    path = min((tmp_path / "tables").glob("bistrio-solution*"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert (first_seats(), len(solves)) == (values, 3)
    assert (first_seats(), len(solves)) == (values, 3)


def test_the_agent_survives_copying():
    game = make_game("Bistrio", rounds=2)
    agent, states = make_agent("optimal", game), positions_in_play(game, 3)
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert (twin.act_batch(*game.views(states)) == agent.act_batch(*game.views(states))).all()
