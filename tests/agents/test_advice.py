import numpy as np
import pytest

from ludi_agents import make_agent
from ludi_agents.advice import advise, costliest_moves
from ludi_agents.optimal import exact_moves
from ludi_agents.solver import find_solver
from ludi_envs import LudiError, make_game

SEVEN = [1, 1, 1, 3, 5, 6, 2, 2, 6]


def played_out(game, spec, blunder=lambda state: None):
    agent, rng = make_agent(spec, game, 0), np.random.default_rng(3)
    states, actions = [game.start(rng)], []
    while game.shares(state := states[-1]) is None:
        actions.append(blunder(state) or agent.act(game.observe(state), game.mask(state)))
        states.append(game.play(state, actions[-1], rng))
    return states, actions


def test_advice_is_exact_only_where_it_is_solved():
    small, large = make_game("Bistrio", rounds=2), make_game("Bistrio", players=5)
    state = small.load({"dice": SEVEN})
    assert advise(small, state) == (exact_moves(small, state), True, None)
    moves, exact, proof = advise(large, large.load({"dice": SEVEN}))
    assert (len(moves), exact, proof) == (512, False, None)
    assert all(move.words.startswith("about ") for move in moves)
    assert advise(small, played_out(small, "random")[0][-1]) is None


@pytest.mark.parametrize(
    ("rules", "scores", "proof"),
    [
        ({"target": 300}, [293, 200, 200, 200], "wins by banking"),
        ({"target": 300}, [292, 200, 200, 200], None),
        ({"target": 300, "finish_round": True}, [293, 260, 200, 200], None),
        ({"rounds": 6}, [0, 301, 300, 290], "cannot win"),
        ({"rounds": 6}, [1, 301, 300, 290], None),
    ],
)
def test_an_estimate_says_what_the_scoreboard_proves(rules, scores, proof):
    game = make_game("Bistrio", players=4, **rules)
    advice = advise(game, game.load({"dice": SEVEN, "scores": scores}))
    assert (advice.exact, advice.proof) == (False, proof)


@pytest.mark.parametrize(
    ("name", "rules", "unit"),
    [
        ("Bistrio", {"players": 1}, "points"),
        ("Bistrio", {"rounds": 2}, "of the win"),
        ("PictoRace", {"players": 1, "slides": 1, "max_turns": 12}, "turn"),
    ],
    ids=str,
)
def test_the_costliest_moves_lose_what_their_exact_values_say(name, rules, unit):
    game = make_game(name, **rules)
    states, actions = played_out(game, "random")
    mistakes = costliest_moves(game, states, actions, count=2)
    losses = []
    for state, action in zip(states, actions, strict=False):
        values = {move.action: move.value for move in exact_moves(game, state)}
        losses.append(abs(values[action] - next(iter(values.values()))))
    assert [mistake.loss for mistake in mistakes] == pytest.approx(sorted(losses)[:-3:-1])
    for ply, _, loss, words, exact in mistakes:
        assert (losses[ply], exact) == (pytest.approx(loss), True)
        assert unit in words
        assert "about" not in words
    assert costliest_moves(game, *played_out(game, "optimal")) == []


def test_a_blunder_at_a_large_table_is_found_by_the_estimate():
    game, blunders = make_game("Bistrio", players=4), []

    def reroll_the_first_square(state):
        if not blunders and game.describe(state, 0) == "bank 30 points":
            blunders.append(state)
            return 511
        return None

    states, actions = played_out(game, "expert", reroll_the_first_square)
    (mistake,) = costliest_moves(game, states, actions)
    assert states[mistake.ply] is blunders[0]
    assert (mistake.best_action, mistake.exact) == (0, False)
    assert mistake.words.startswith("loses about ")


def test_the_solvers_reach_can_be_checked():
    find_solver(make_game("Bistrio", rounds=43)).check_reach()
    for game in (make_game("Bistrio", rounds=44), make_game("PictoRace")):
        with pytest.raises(LudiError, match="players"):
            find_solver(game).check_reach()


@pytest.mark.parametrize("function", [exact_moves, advise])
@pytest.mark.parametrize("name", ["Bistrio", "PictoRace"])
def test_advice_is_for_one_state_at_a_time(function, name):
    game = make_game(name, players=1)
    states = game.start(np.random.default_rng(0), 4)
    for wrong in (states, states[:1], states[:0], game.dump(states[0]), None):
        with pytest.raises(LudiError, match="a state"):
            function(game, wrong)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ([0, 249], "<0.1% of the win"),  # five full squares against nothing
        ([240, 0], ">99.9% of the win"),
        ([0, 251], "0.0% of the win"),
        ([251, 0], "100.0% of the win"),
        ([0, 249, 249, 249, 249], "about <0.1% of the win"),
    ],
)
def test_a_share_reads_none_or_all_only_if_it_is_certain(scores, words):
    game = make_game("Bistrio", players=len(scores))
    assert advise(game, game.load({"dice": SEVEN, "scores": scores})).moves[0].words == words


@pytest.mark.slow
def test_a_review_of_a_race_agrees_with_the_hints():
    game = make_game("PictoRace", max_turns=10, stages=2)
    states, actions = played_out(game, "random")
    costliest = costliest_moves(game, states, actions, count=2)
    assert costliest
    for costly in costliest:
        moves = advise(game, states[costly.ply], actions[costly.ply]).moves
        (played,) = (move for move in moves if move.action == actions[costly.ply])
        assert (costly.best_action, costly.loss) == (moves[0].action, moves[0].value - played.value)
