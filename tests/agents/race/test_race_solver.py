"""The one-player race solver, against known answers and a plain breadth-first search."""

import json
from pathlib import Path

import numpy as np
import pytest

from ludi_agents import make_agent
from ludi_agents.optimal import exact_moves
from ludi_agents.race import optimal
from ludi_agents.race.ida_star import solve
from ludi_arena import evaluate
from ludi_envs import LudiError, make_game
from ludi_envs.race.state import TURN

CASES = Path(__file__).with_name("fewest_turns.jsonl").read_text().splitlines()
ALONE = make_game("PictoRace", players=1)


def turns_taken(game, state, route):
    """Play a route by the checked rules. It must win."""
    after = state
    for action in route:
        after = game.play(after, action, np.random.default_rng(0))
    assert game.returns(after)[0] > 0
    return after[TURN] - state[TURN]


def plain_search(game, state):
    layer, seen = [state], set()
    while layer:
        earlier, layer = layer, []
        for before in earlier:
            for action in np.flatnonzero(game.mask(before)).tolist():
                after = optimal.played(game.rules, before, action)
                if (name := after[:TURN].tobytes()) not in seen:
                    seen.add(name)
                    if game.shares(after) is None:
                        layer.append(after)
                    elif game.returns(after)[0] > 0:
                        return after[TURN] - state[TURN]
    return None


def puzzle(*rows, **fields):
    """A position in the top left corner of an empty standard grid."""
    board = [" ".join([*row.split(), *"." * 8][:8]) for row in [*rows, *[""] * 8][:8]]
    return ALONE.load({"board": board, "pawns": [[0, 0]], **fields})


@pytest.mark.bounds
@pytest.mark.parametrize("number", range(len(CASES)))
def test_known_answers(number):
    case = json.loads(CASES[number])
    state = ALONE.load(case["position"])
    answer = solve(ALONE.rules, state)
    assert (answer.turns, answer.at_least, answer.exact) == (case["turns"], case["turns"], True)
    assert turns_taken(ALONE, state, answer.route) == case["turns"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        {"slides": 0, "stages": 5},
        {"slides": 1, "max_turns": 6},
        {"variant": "jungle_hard", "slides": 1},
        {"variant": "jungle_easy", "max_turns": 4},
        {"variant": "small", "slides": 2, "max_turns": 5},
        {"variant": "jungle_hard", "slides": 2, "stages": 1, "fixed_stages": True},
        {"slides": 1, "stages": 2, "fixed_stages": True, "tiebreak": "stages", "max_turns": 5},
    ],
    ids=str,
)
def test_a_plain_search_agrees_from_before_the_pawn_is_placed(rules):
    game = make_game("PictoRace", players=1, **rules)
    for deal in range(4):
        state = game.start_deal(deal)
        answer = solve(game.rules, state)
        assert (answer.turns, answer.exact) == (plain_search(game, state), True)
        if answer.turns:
            assert turns_taken(game, state, answer.route) == answer.turns == len(answer.route) - 1


@pytest.mark.parametrize(
    ("row", "stages", "tokens", "turns"),
    [
        ("00 01 02 03", [0, 1, 2], 0, 3),  # the stage underfoot must be landed on
        ("00 01 02 . 03", [1, 2, 4], 0, None),
        ("00 01 02 . 03", [1, 2, 4], 1, 4),  # the stage rides on its tile
        ("00 * 11 12 13", [2, 3, 4], 0, 4),  # only a neutral tile joins the two
        ("00 11 12 13", [1, 2, 3], 3, None),  # no slide can make a match
    ],
)
def test_puzzles(row, stages, tokens, turns):
    state = puzzle(row, stages=[[0, column] for column in stages], tokens=[tokens])
    answer = solve(ALONE.rules, state)
    assert (answer.turns, answer.exact) == (turns, True)


@pytest.mark.parametrize(("fixed", "turns"), [(False, 3), (True, None)])
def test_a_fixed_stage_cannot_be_fetched(fixed, turns):
    """The two stages meet only if one of them slides."""
    game = make_game("PictoRace", players=1, stages=2, fixed_stages=fixed)
    board = ["00 . 01 . . . . .", ". 11 . . . . . .", *[". . . . . . . ."] * 6]
    state = game.load({"board": board, "pawns": [[0, 0]], "stages": [[0, 2], [1, 1]]})
    assert solve(game.rules, state).turns == turns == plain_search(game, state)


def test_a_win_on_the_last_turn_counts():
    stages = [[0, 1], [0, 2], [0, 3]]
    assert solve(ALONE.rules, puzzle("00 01 02 03", stages=stages, turn=47)).turns == 3
    assert solve(ALONE.rules, puzzle("00 01 02 03", stages=stages, turn=48)).turns is None


def test_past_its_budget_it_gives_true_bounds():
    game, unproven = make_game("PictoRace", players=1, variant="jungle_hard"), 0
    for deal in range(12):
        state = game.start_deal(deal)
        bound, truth = solve(game.rules, state, budget=1500), solve(game.rules, state).turns
        assert bound.at_least <= truth
        assert bound.exact == (bound.turns == bound.at_least)
        if bound.route:
            assert turns_taken(game, state, bound.route) == bound.turns >= truth
            unproven += not bound.exact
    assert unproven


def test_the_agent_says_when_its_move_is_unproven(monkeypatch, caplog):
    agent, state = make_agent("optimal", ALONE), ALONE.load(json.loads(CASES[0])["position"])
    monkeypatch.setattr(optimal, "solve", lambda rules, state: solve(rules, state, 50))
    assert ALONE.mask(state)[agent.act(ALONE.observe(state), ALONE.mask(state))]
    assert "only a bound" in caplog.text


def test_the_agent_takes_the_fewest_turns():
    result = evaluate(ALONE, "optimal", 20)
    assert result["regret"]["decisions_mistaken"] == 0
    assert result["mean"] > evaluate(ALONE, "heuristic", 20, regret=False)["mean"]


def test_every_move_is_valued():
    case = json.loads(CASES[3])
    state = ALONE.load(case["position"])
    moves = exact_moves(ALONE, state)
    assert sorted(move.action for move in moves) == np.flatnonzero(ALONE.mask(state)).tolist()
    assert moves[0][1:] == (case["turns"], f"{case['turns']} turns")
    assert moves[-1].value > case["turns"]
    stuck = puzzle("00 11 12 13", stages=[[0, 1], [0, 2], [0, 3]], turn=40)
    assert {move[1:] for move in exact_moves(ALONE, stuck)} == {(11, "cannot finish")}


def test_a_race_with_rivals_has_no_solver():
    game = make_game("PictoRace")
    assert exact_moves(game, game.start_deal(0)) is None
    with pytest.raises(LudiError, match="players=1"):
        make_agent("optimal", game)
    with pytest.raises(LudiError, match="cannot play Picto Race"):
        make_agent("expected_points", game)
