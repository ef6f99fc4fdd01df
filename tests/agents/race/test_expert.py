"""The race's `expert`: its moves, and its proofs against a search of every line."""

import functools
import json
import pickle

import numpy as np
import pytest

from cases import SOME_TABLES, playout, some_states
from ludi_agents import make_agent
from ludi_agents.advice import advise, costliest_moves
from ludi_agents.race.expert import MODELS
from ludi_agents.race.playouts import shares_among_racers
from ludi_agents.solver import find_solver
from ludi_agents.specs import parse_spec
from ludi_agents.versions import with_first_expert
from ludi_arena import evaluate
from ludi_envs import LudiError, make_game
from ludi_envs.constants import OVER, TO_MOVE
from ludi_envs.jit import interface, kernels
from ludi_envs.race.state import PAWNS, TOKENS, TURN, VISITED

GAME = make_game("PictoRace")
EMPTY_ROW = ". . . . . . . ."


def puzzle(*rows, game=GAME, **fields):
    return game.load({"board": [*rows, *[EMPTY_ROW] * (8 - len(rows))], **fields})


def a_walk_of_three(**fields):
    """Seat 0 has its three stages in a row, and seat 1 is on an island."""
    rows = "00 01 02 03 04 00 . .", EMPTY_ROW, EMPTY_ROW, EMPTY_ROW, "44 43 . . . . . ."
    position = {"pawns": [[0, 0], [4, 0]], "stages": [[0, 1], [0, 3], [0, 5]], "tokens": [3, 0]}
    return puzzle(*rows, **position | fields)


def plain_plies(game, state, seat):
    """The fewest plies in which `seat` can force a win, or 0, by trying every line."""
    mask = np.empty(game.n_actions, np.int8)

    def children(now):
        game.run(interface.write_offer, now, False, mask)
        for action in np.flatnonzero(mask).tolist():
            game.run(kernels.play_with_luck, after := now.copy(), action, 0)
            yield after.tobytes()

    @functools.cache
    def wins_within(position, plies):
        now = np.frombuffer(position, np.int64).copy()
        if now[OVER] or plies == 0:
            return bool(now[OVER]) and game.shares(now)[seat] == 1
        results = (wins_within(child, plies - 1) for child in children(now))
        return any(results) if now[TO_MOVE] == seat else all(results)

    limits = range(1, game.players * game.rules.max_turns - state[TURN] + 1)
    return next((plies for plies in limits if wins_within(state.tobytes(), plies)), 0)


def endings(game, count, plies_left):
    """Positions in which each seat needs a stage or two, and has a token or none."""
    rng = np.random.default_rng(1)
    for state in some_states(game, rng, count):
        if not state[OVER] and state[PAWNS] >= 0:
            needed = 1 << rng.integers(game.rules.stages, size=(2, game.players))
            state[VISITED:][: game.players] = 2**game.rules.stages - 1 & ~(needed[0] | needed[1])
            if game.rules.slides > 0:
                state[TOKENS:][: game.players] = rng.integers(2, size=game.players)
            state[TURN] = game.players * game.rules.max_turns - plies_left
            state[TO_MOVE] = state[TURN] % game.players
            yield state


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "plies_left"),
    [
        ({"slides": 0, "stages": 2}, 14),
        ({"slides": 0, "variant": "jungle_easy"}, 9),
        ({"slides": 1, "variant": "jungle_easy", "share_tiles": False}, 6),
        ({"slides": 1, "stages": 2, "fixed_stages": True, "tiebreak": "stages"}, 4),
        ({"variant": "jungle_easy", "stages": 1}, 4),
        ({"slides": 0, "variant": "small", "players": 3}, 7),
        ({"slides": 0, "players": 4, "stages": 2}, 9),
    ],
    ids=str,
)
def test_what_is_proved_is_true_and_no_near_result_is_missed(rules, plies_left):
    game, proofs = make_game("PictoRace", max_turns=9, **rules), set()
    for state in endings(game, 30, plies_left):
        mover, players = game.to_move(state), game.players
        win = plain_plies(game, state, mover)
        loss = players == 2 and plain_plies(game, state, 1 - mover)
        advice = advise(game, state)
        word, *rest = (advice.proof or "nothing").split()
        proofs.add(word)
        assert not advice.exact
        assert (word == "wins", word == "loses") == (win > 0, loss > 0)
        if win:
            assert rest[:2] == ["in", str((win + players - 1) // players)]
            after = game.play(state, advice.moves[0].action, np.random.default_rng(0))
            assert game.is_over(after) or 0 < plain_plies(game, after, mover) < win + players - 1
        elif loss:
            assert int(rest[1]) >= loss // 2
    assert "wins" in proofs
    assert len(proofs) > 1


@pytest.mark.slow
def test_a_proof_is_put_in_words_and_an_estimate_is_called_one():
    solver = find_solver(GAME)
    won = solver.solve(a_walk_of_three())
    assert (won.lines[0], won.fields["exact"]) == ("proved: seat 0 wins in 3 turns", True)
    assert advise(GAME, a_walk_of_three(to_move=1, turn=1)).proof == "loses within 3 turns"
    assert advise(GAME, a_walk_of_three(tokens=[0, 0], turn=96)).proof == "draws"
    crowded = make_game("PictoRace", players=4, stages=6)
    opening = advise(crowded, crowded.start_deal(0))
    assert (opening.exact, opening.proof) == (False, None)
    assert all(move.words.startswith("about ") and 0 < move.value < 1 for move in opening.moves)


@pytest.mark.slow
def test_solve_prints_the_proof(ludi, tmp_path):
    (tmp_path / "race.json").write_text(json.dumps(GAME.dump(a_walk_of_three())))
    assert "wins in 3 turns" in ludi("solve", "PictoRace", "--position", "race.json").stdout


def test_it_takes_the_quickest_win_whatever_its_key():
    expert, rng = make_agent("expert(nodes=2000)", GAME), np.random.default_rng(0)
    states = np.tile(a_walk_of_three(), (8, 1))
    for _ in range(5):
        states = GAME.play(states, expert.choose(states, np.arange(8)), rng)
    assert GAME.is_over(states).all()


def test_throwing_a_win_away_is_the_costliest_move():
    state = a_walk_of_three(tokens=[0, 0], turn=94)
    [mistake] = costliest_moves(GAME, [state], [2])
    assert (mistake.best_action in (1, 3, 5), mistake.loss, mistake.exact) == (True, 0.5, False)


@pytest.mark.parametrize(
    ("env_id", "rules"), [case for case in SOME_TABLES if case.values[0] == GAME.id]
)
def test_its_move_is_legal_and_depends_only_on_the_position_and_the_key(env_id, rules):
    game = make_game(env_id, **rules)
    expert = make_agent("expert(nodes=300)", game)
    states = np.array(playout(game, np.random.default_rng(0), expert)[:-1])[:30]
    keys = np.arange(len(states))
    backwards = pickle.loads(pickle.dumps(expert)).choose(states[::-1].copy(), keys[::-1])
    assert expert.choose(states, keys).tolist() == backwards[::-1].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "least"),
    [({}, 0.6), ({"players": 3}, 0.45), ({"variant": "jungle_easy"}, 0.55)],
    ids=str,
)
def test_it_beats_mcts(rules, least):
    rival = "mcts(simulations=100)"
    assert evaluate("PictoRace", "expert(nodes=400)", 60, opponent=rival, **rules)["share"] > least


@pytest.mark.slow
def test_only_its_second_version_beats_a_table_of_racers():
    game = make_game("PictoRace", players=4, variant="small")
    first, second = (
        evaluate(game, f"expert(nodes=1500, version={version})", 60, opponent="heuristic")["share"]
        for version in (1, 2)
    )
    assert first < 1 / 4 < 1.5 / 4 < second


@pytest.mark.parametrize(("rules", "agree"), [({}, True), ({"slides": 8}, False)])
def test_the_versions_agree_in_the_standard_race_at_a_larger_table(rules, agree):
    game, rng = make_game("PictoRace", players=3, **rules), np.random.default_rng(0)
    states = np.array([game.start(rng) for _ in range(20)])
    first, second = (
        make_agent(f"expert(nodes=1000, version={version})", game).choose(states, np.arange(20))
        for version in (1, 2)
    )
    assert np.array_equal(first, second) == agree


def a_rival_about_to_win(game):
    """Seat 2 finishes in one move, unless seat 0 slides its last stage away. Seat 1 could too."""
    rows = "00 01 . . . . . .", EMPTY_ROW, "44 43 . . . . . .", EMPTY_ROW, "22 23 . . . . . ."
    position = {"pawns": [[2, 0], [4, 0], [0, 0]], "stages": [[0, 1]], "tokens": [1, 1, 0]}
    return puzzle(*rows, game=game, **position)


def test_among_racers_only_a_block_saves_the_game():
    game = make_game("PictoRace", players=3, stages=1, share_tiles=True, max_turns=1)
    state = a_rival_about_to_win(game)
    actions = np.flatnonzero(game.mask(state))
    shares = shares_among_racers(game, state, actions, 0, 5000)
    after = game.play(np.tile(state, (len(actions), 1)), actions, np.random.default_rng(0))
    rows = np.array([game.dump(one)["board"][0] for one in after])
    blocks = rows != game.dump(state)["board"][0]
    assert 0 < blocks.sum() < len(actions)
    assert shares == pytest.approx(np.where(blocks, 1 / 3, 0), abs=0.01)
    assert make_agent("expert", game).choose(state[None], np.array([0]))[0] in actions[blocks]
    assert advise(game, state).moves[0].action in actions[blocks]


@pytest.mark.parametrize(
    ("spec", "env_id", "players", "meant"),
    [
        ("Expert(nodes=5)", "PictoRace", 3, {"nodes": 5, "version": 1}),
        ("expert", "PictoRace", 2, {}),
        ("expert", "Bistrio", 3, {}),
        ("mcts", "PictoRace", 3, {}),
    ],
)
def test_old_work_is_pinned_only_where_the_expert_has_changed(spec, env_id, players, meant):
    assert with_first_expert(parse_spec(spec), make_game(env_id, players=players)).options == meant


@pytest.mark.slow
def test_more_nodes_are_stronger():
    assert evaluate(GAME, "expert(nodes=1000)", 80, opponent="expert(nodes=100)")["share_low"] > 0.5


def test_alone_it_plays_as_optimal():
    game = make_game("PictoRace", players=1)
    games = (
        playout(game, np.random.default_rng(3), make_agent(spec, game))
        for spec in ("expert(nodes=1)", "optimal")
    )
    assert np.array_equal(*games)


@pytest.mark.parametrize("value", ["0", "1.5", "true", "many", "1000000000"])
@pytest.mark.parametrize("option", ["nodes", "version"])
def test_a_bad_option_is_refused(option, value):
    with pytest.raises(LudiError, match=option):
        make_agent(f"expert({option}={value})", GAME)


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in MODELS.glob("race-expert*/*")) < 10**6
