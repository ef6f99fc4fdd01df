"""Stored rules, and records of games with forfeits."""

import copy
import pickle

import numpy as np
import pytest

from cases import any_legal
from ludi_envs import LudiError, make_game
from ludi_envs.records import make_record, parse_record, record_line, replay


def test_an_override_brings_its_own_defaults():
    game = pickle.loads(pickle.dumps(make_game("Bistrio", players=3)))
    assert game.with_options(target=300).same_rules(make_game("Bistrio", players=3, target=300))
    assert game.with_options(rounds=5).with_options(target=300).options["rounds"] == 5
    small = make_game("PictoRace").with_options(variant="small")
    assert (small.options["slides"], small.options["share_tiles"]) == ("unlimited", True)


def test_stored_rules_hold_only_the_house_rules_in_force():
    usual, game = make_game("PictoRace"), make_game("PictoRace", tiebreak="stages")
    assert not {"tiebreak", "fixed_stages"} & set(usual.stored_options)
    assert game.stored_options == usual.stored_options | {"tiebreak": "stages"}
    assert usual.differences(usual.stored_options) == usual.differences(usual.options) == {}
    assert game.differences(usual.stored_options) == {"tiebreak": ("none", "stages")}
    with pytest.raises(LudiError, match="not named as a file"):
        game.from_stored({"tiles": "bag.txt"})


def test_forfeited_seats_hand_their_win_to_the_others():
    game = make_game("Bistrio", players=4, rounds=1)
    last = game.load({"dice": [1, 1, 2, 4, 4, 5, 6, 6, 3], "scores": [60, 60, 1, 0], "to_move": 3})
    end = game.play(last, 0, np.random.default_rng(0))
    assert game.forfeit_result([2], end)[0].tolist() == [0.5, 0.5, 0, 0]
    assert game.forfeit_result([0, 3], end)[0].tolist() == [0, 0.75, 0.25, 0]
    assert game.forfeit_result([0, 3], last)[0].tolist() == [0, 0.5, 0.5, 0]
    assert game.forfeit_result(range(4), end)[1].tolist() == [-1 / 3] * 4


@pytest.fixture(scope="module")
def record():
    game, rng = (
        make_game("PictoRace", players=3, max_turns=4, tiebreak="stages"),
        np.random.default_rng(1),
    )
    state, actions = game.start(rng), []
    position = game.dump(state)
    while not game.is_over(state):
        actions.append(int(any_legal(game.mask(state), rng)))
        state = game.play(state, actions[-1], rng)
    result = (array.tolist() for array in game.forfeit_result([1], state))
    forfeit, stand_ins = {"seat": 1, "reason": "boom"}, [{"seat": 1, "ply": 4}]
    made = make_record(game, 0, "abc", position, actions, [], *result, forfeit, stand_ins)
    return parse_record(record_line(made))


def test_a_game_that_a_stand_in_finished_replays(record):
    game, states = replay(record)
    assert game.is_over(states[-1])
    assert game.options["tiebreak"] == "stages"


@pytest.mark.parametrize(
    "lie",
    [
        {"shares": [1 / 3] * 3},
        {"shares": ["0.5", 0, 0.5]},
        {"returns": [-0.5, 1, -0.5]},
        {"forfeit": None},
        {"forfeit": {"seat": 0}},
        {"forfeit": "seat 1"},
        {"stand_ins": []},
        {"stand_ins": 1},
        {"stand_ins": [1]},
        {"stand_ins": [{"seat": 1}]},
        {"stand_ins": [{"seat": 1, "ply": 99}]},
        {"stand_ins": [{"seat": 1, "ply": 4}] * 2},
        {"stand_ins": [{"seat": 1, "ply": 4}, {"seat": 0, "ply": 4}]},
        {"stand_ins": [{"seat": 1, "ply": 4}, {"seat": 3, "ply": 4}]},
    ],
    ids=str,
)
def test_a_lying_result_is_refused(record, lie):
    with pytest.raises(LudiError):
        replay(record | {"result": record["result"] | lie})


def test_a_game_may_stop_at_a_forfeit_only_without_stand_ins(record):
    cut = copy.deepcopy(record)
    del cut["actions"][4:]
    cut["result"] |= {"shares": [0.5, 0, 0.5], "returns": [0.25, -0.5, 0.25]}
    with pytest.raises(LudiError, match="stop before the end"):
        replay(cut)
    del cut["result"]["stand_ins"]
    assert len(replay(cut)[1]) == 5
    cut["result"]["shares"] = [1, 0, 0]
    with pytest.raises(LudiError, match="do not lead to its result"):
        replay(cut)
