"""What must hold for every game, variant and number of players."""

import json
import pickle

import numpy as np
import pytest

from cases import EVERY_TABLE, VARIANTS, named, playout
from ludi_agents import make_agent
from ludi_envs import LudiError, make_game
from ludi_envs.registry import GAMES

pytestmark = pytest.mark.usefixtures("third_game")

# Every game in the registry under its defaults, whether or not `cases.py` lists rule sets for it.
REGISTERED = [named(env_id) for env_id in (*GAMES, "Sticks-v0")]


@pytest.mark.bounds
@pytest.mark.parametrize(("env_id", "rules"), [*REGISTERED, *EVERY_TABLE])
def test_whole_games(env_id, rules):
    game, rng = make_game(env_id, **rules), np.random.default_rng(0)
    space, players = game.layout.space(), game.players
    assert (space.low < space.high).all()
    variant = {name: value for name, value in rules.items() if name == "variant"}
    assert game.house_rules or space == make_game(env_id, **variant).layout.space()
    for agent in (None, make_agent("random", game), make_agent("heuristic", game)):
        *states, end = playout(game, rng, agent)
        for state in states:
            assert np.array_equal(game.load(json.loads(json.dumps(game.dump(state)))), state)
            assert np.array_equal(game.observe(state), game.observe(state, game.to_move(state)))
            assert game.describe(state, int(game.mask(state).argmax()))
            assert players == 1 or not game.returns(state).any()
        for state in (*states, end):
            observation = game.observe(state, seat := int(rng.integers(players)))
            assert observation in space
            assert game.layout.read(observation, "seat") == seat
            assert np.array_equal(game.from_observation(observation), state)
        shares = game.shares(end)
        assert game.return_range[0] <= game.returns(end).min()
        assert game.returns(end).max() <= game.return_range[1]
        assert shares.sum() == pytest.approx(1)
        if players > 1:
            assert game.returns(end) == pytest.approx((players * shares - 1) / (players - 1))
        assert np.flatnonzero(game.mask(end)).tolist() == [game.idle_action]
        with pytest.raises(LudiError, match="finished game"):
            game.load(game.dump(end))
        with pytest.raises(LudiError, match="game is over"):
            game.play(end, game.idle_action, rng)


@pytest.mark.parametrize(("env_id", "rules"), [*REGISTERED, *VARIANTS])
def test_playing_leaves_the_old_state_alone_and_games_pickle(env_id, rules):
    game, rng = make_game(env_id, **rules), np.random.default_rng(0)
    state = game.start(rng)
    before, action = state.copy(), int(game.mask(state).argmax())
    assert not np.array_equal(game.play(state, action, rng), before)
    assert np.array_equal(state, before)
    assert pickle.loads(pickle.dumps(game)).text(state) == game.text(state)


def test_the_longest_games_fit_the_observation_exactly():
    game = make_game("Bistrio-v0", rounds=10_000, target=1_000_000)
    position = {"dice": [1] * 9, "scores": [999_999, 999_997], "round": 9_999, "to_move": 1}
    state = game.load(position)
    assert np.array_equal(game.from_observation(game.observe(state)), state)


def test_a_changed_observation_is_refused():
    game = make_game("PictoRace-v0")
    observation = game.observe(game.start_deal(0))
    for changed in (observation / 3, observation * np.nan, observation + 100):
        with pytest.raises(LudiError, match="changed by a wrapper"):
            game.from_observation(changed)
