import numpy as np
import pytest
from scipy.stats import chisquare

import plain_rules
from cases import BISTRIO_VARIANTS, RACE_VARIANTS, VARIANTS, playout, some_states
from ludi_agents import make_agent
from ludi_agents.bistrio.odds import KEEP_INDEX, TRANSITIONS, level_odds, score_levels
from ludi_agents.race import routes
from ludi_arena import evaluate
from ludi_envs import make_game
from ludi_envs.bistrio import score
from ludi_envs.bistrio.constants import HAND_INDEX


@pytest.mark.parametrize(("env_id", "rules"), VARIANTS)
def test_random_is_uniform_by_mask_and_in_compiled_code(env_id, rules):
    game = make_game(env_id, **rules)
    states = np.repeat(playout(game, np.random.default_rng(0))[3][None], 8000, axis=0)
    agent, (observations, masks) = make_agent("random", game), game.views(states)
    for actions in (agent.act_batch(observations, masks), agent.choose(states, np.arange(8000))):
        counts = np.bincount(actions, minlength=game.n_actions)
        assert not counts[masks[0] == 0].any()
        assert masks[0].sum() == 1 or chisquare(counts[masks[0] == 1]).pvalue > 1e-3


def test_bistrio_alone_scores_what_looking_one_throw_ahead_is_worth():
    result = evaluate("Bistrio", "heuristic", 40_000, regret=False, players=1, rounds=1)
    assert result["mean"] == pytest.approx(18.821283299, abs=0.25)


@pytest.mark.parametrize("variant", BISTRIO_VARIANTS)
@pytest.mark.parametrize("ending", [{"rounds": 3}, {"target": 60, "finish_round": True}])
def test_bistrio_never_banks_a_loss_that_a_reroll_could_turn(variant, ending):
    game, rng = make_game("Bistrio", variant=variant, players=3, **ending), np.random.default_rng(0)
    agent = make_agent("heuristic", game)
    for dice in rng.integers(1, 7, (150, 9)).tolist():
        if (points := score(dice)) < 50:
            for lead in (max(points - 1, 1), int(rng.integers(points + 1, 50))):
                scores = [60, 9, 60 - lead]
                state = game.load({"dice": dice, "scores": scores, "round": 2, "to_move": 2})
                assert (agent.act(game.observe(state), game.mask(state)) == 0) == (points > lead)


def test_bistrio_banks_the_target():
    game = make_game("Bistrio", target=50)
    dice = [1, 2, 3, 1, 1, 6, 5, 6, 6]
    agent, points = make_agent("heuristic", game), score(dice)
    states = [game.load({"dice": dice, "scores": [total, 0]}) for total in (50 - points, 0)]
    assert [agent.act(game.observe(s), game.mask(s)) == 0 for s in states] == [True, False]


@pytest.mark.parametrize("variant", RACE_VARIANTS)
def test_route_costs_agree_with_a_plain_search(variant):
    game, rng = (
        make_game("PictoRace", variant=variant, players=3, stages=4, max_turns=4),
        np.random.default_rng(1),
    )
    scratch, costs = routes.new_workspace(), np.empty(routes.MAX_LEGAL, np.int64)
    for state in playout(game, rng)[3:-1]:
        legal, seat = np.flatnonzero(game.mask(state)), int(rng.integers(3))
        cost = routes.costs_after(game.rules, state, seat, legal, costs, scratch)
        assert (cost if cost < routes.MISSED else None) == plain_rules.race_route(
            game.options, game.dump(state), seat
        )
        anew = [
            routes.route_cost(game.rules, game.play(state, a, rng), seat, scratch) for a in legal
        ]
        assert costs[: len(legal)].tolist() == anew


def test_the_race_heuristic_finishes_quickly_and_beats_random():
    alone = evaluate("PictoRace", "heuristic", 2000, regret=False, players=1)
    assert alone["moves_per_game"] - 1 <= 7.2  # placing is not a turn; unfinished games count 50
    match = evaluate("PictoRace", "heuristic", 2000)
    assert match["wins"] >= 0.99 * match["games"]


RACES = [
    {},
    {"variant": "jungle_hard", "players": 3, "stages": 4},
    {"variant": "small", "share_tiles": False, "players": 4, "stages": 1},
    {"share_tiles": True, "players": 3, "stages": 6, "fixed_stages": True},
    {"stages": 2, "slides": "unlimited", "tiebreak": "stages"},
]


@pytest.mark.bounds
@pytest.mark.parametrize("rules", RACES, ids=str)
def test_the_race_heuristic_misses_no_better_slide(rules):
    game = make_game("PictoRace", max_turns=8, **rules)
    states = some_states(game, np.random.default_rng(0), 400)
    states = states[~game.is_over(states)]
    agent, work = make_agent("heuristic", game), routes.new_workspace()
    actions, slid = agent.choose(states, np.arange(len(states))), 0
    for key, (state, action) in enumerate(zip(states, actions, strict=True)):
        assert agent.choose_one(state, key) == action
        legal, costs = np.flatnonzero(game.mask(state)), np.zeros(game.n_actions, np.int64)
        routes.costs_after(game.rules, state, game.to_move(state), legal, costs, work)
        moves, costs = legal < game.rules.size**2, costs[: len(legal)]
        (chosen,) = costs[legal == action]
        if costs.min() < routes.MISSED:
            assert chosen == costs.min()
            must_slide = chosen not in costs[moves]
            assert must_slide == (action not in legal[moves])
            slid += must_slide
        elif costs.min() // routes.MISSED < costs[moves].min(initial=10**6) // routes.MISSED:
            assert chosen == costs.min() or not moves.any()
    assert slid > 5


@pytest.mark.bounds
@pytest.mark.parametrize("variant", ["standard", "set_aside"])
def test_bistrio_takes_the_best_next_throw_at_any_prices(variant):
    prices = {"line_points": 7, "hollow_square_points": 4, "full_square_points": 90}
    game, rng = make_game("Bistrio", players=1, variant=variant, **prices), np.random.default_rng(0)
    agent, states = make_agent("heuristic", game), some_states(game, rng, 25)
    for state in states[~game.is_over(states)]:
        points, scores = game.layout.read(game.observe(state), "score"), game.scoring.table
        worth = after_reroll(
            np.where(game.options["must_improve"] & (scores <= points), 0.0, scores)
        )
        legal = np.flatnonzero(game.mask(state))
        hands = HAND_INDEX[tuple(np.reshape(game.dump(state)["dice"], (3, 3)).T)]
        values = worth[tuple(KEEP_INDEX[hands[c], legal >> 3 * c & 7] for c in range(3))]
        values[0] = points
        action = agent.act(game.observe(state), game.mask(state))
        assert values[legal == action] == pytest.approx([values.max()], rel=1e-4)
        assert agent.choose_one(state, 0) == action


def after_reroll(values):
    """The expectation of `values[white, red, blue]`, by what each colour keeps."""
    for _ in range(3):
        values = np.tensordot(values, TRANSITIONS, axes=(0, 1))
    return values


@pytest.mark.parametrize("runs", ["permissive", "purist"])
def test_the_odds_of_each_score_are_right_to_the_last_bit(runs):
    game = make_game("Bistrio", runs=runs)
    for index, level in enumerate(score_levels(game)):
        expected = after_reroll((game.scoring.table == level).astype(float))
        assert (level_odds(game).chances[..., index] == expected.astype(np.float32)).all()
