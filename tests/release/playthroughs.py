"""A seeded game of each variant by each yardstick agent, as text with one line a move."""

import json

import ludi_envs
from ludi_agents import make_agent
from release.support import checksum

VARIANTS = {
    "Bistrio-v0": ("standard", "set_aside", "four_rolls"),
    "PictoRace-v0": ("standard", "small", "jungle_easy", "jungle_hard"),
}
AGENTS = {
    "Bistrio-v0": ("random", "heuristic", "expected_points", "optimal", "mcts", "pretrained"),
    "PictoRace-v0": ("random", "heuristic", "optimal", "mcts", "pretrained"),
}
SHORT = {"Bistrio-v0": {"rounds": 2}, "PictoRace-v0": {"max_turns": 10}}
OTHER_RULES = {
    "Bistrio-v0": (
        {},
        {"players": 1, "rounds": 3},
        {"players": 3, "runs": "purist", "target": 25},
        {"players": 4, "target": 20, "finish_round": True},
        {"variant": "four_rolls", "must_improve": True, "rounds": 2},
    ),
    "PictoRace-v0": (
        {"players": 1, "max_turns": 15},
        {"players": 4, "stages": 5, "slides": 1, "share_tiles": True, "max_turns": 8},
    ),
}


def playthroughs(env_id, agent, spec=None):
    """`spec` is what builds the agent now, where that is no longer its bare name."""
    tables = [{"variant": variant, **SHORT[env_id]} for variant in VARIANTS[env_id]]
    if agent in ("random", "heuristic", "expected_points", "pretrained"):
        tables += OTHER_RULES[env_id]
    if (env_id, agent) == ("PictoRace-v0", "optimal"):
        tables = [{**rules, "players": 1} for rules in tables]
    if (env_id, agent) == ("PictoRace-v0", "pretrained"):
        tables = [rules for rules in tables if rules.get("variant", "standard") == "standard"]
    return "\n".join(
        _game(env_id, rules, agent, spec or agent, seed) for seed, rules in enumerate(tables)
    )


def without_comments(text):
    """The words after `#` are for the reader of a diff, and a release may change them."""
    return [line.partition("#")[0].rstrip() for line in text.splitlines()]


def _game(env_id, rules, label, spec, seed):
    env = ludi_envs.make_aec(env_id, **rules)
    game = ludi_envs.make_game(env_id, **rules)
    agent = make_agent(spec, game, seed=seed)
    env.reset(seed=seed)
    lines = [f"{label}, seed {seed}, {json.dumps(rules)}"]
    for name in env.agent_iter():
        view, reward, over, _, _ = env.last()
        observation, mask = view["observation"], view["action_mask"]
        line = f"{name} sees {checksum(observation, mask)}"
        if over:
            lines.append(f"{line} and ends with {reward:g}")
            env.step(None)
            continue
        action = int(agent.act(observation, mask))
        words = game.describe(game.from_observation(observation), action)
        lines.append(f"{line} and plays {action:3}  # {words}")
        env.step(action)
    return "\n".join(lines) + "\n"
