"""The names, signatures, flags, config keys and spaces that users' code relies on."""

import inspect
import itertools
import pkgutil
import re

import gymnasium as gym

import ludi_envs
from ludi_train.config import load_config
from release.playthroughs import OTHER_RULES, VARIANTS
from release.support import ludi

FUNCTIONS = (
    "ludi_envs:make_aec",
    "ludi_envs:make_game",
    "ludi_envs.bistrio:best_layout",
    "ludi_envs.bistrio:score",
    "ludi_envs.configs:read_assignments",
    "ludi_agents:make_agent",
    "ludi_agents.optimal:exact_moves",
    "ludi_agents.networks:FeatureObservation",
    "ludi_agents.networks:VectorFeatureObservation",
    "ludi_agents.networks:DicePolicy",
    "ludi_agents.networks:OddsPolicy",
    "ludi_agents.networks:RoutePolicy",
    "ludi_arena:evaluate",
    "ludi_arena:run_tournament",
    "ludi_train:load_ppo",
    "ludi_train:make_vec_env",
    "ludi_train:sweep",
    "ludi_train:train",
    "ludi_train.config:load_config",
)
METHODS = (
    *("start", "load", "dump", "to_move", "mask", "observe", "from_observation"),
    *("play", "describe", "shares", "returns", "text", "picture"),
)
COMMANDS = ("train", "sweep", "tournament", "evaluate", "report", "solve", "play", "replay", "list")
TRAINING_CONFIGS = (
    *("bistrio", "bistrio-mlp", "bistrio-quick", "bistrio-solo"),
    *("race", "race-mlp", "race-quick", "race-selfplay"),
)


def signatures():
    """For each function, its parameters as [name, kind, default]."""
    names = (*FUNCTIONS, *(f"ludi_envs:Game.{method}" for method in METHODS))
    return {name: parameters(name) for name in names}


def parameters(name):
    return [
        [
            each.name,
            each.kind.name,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for each in inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    ]


def flags(command):
    options = ludi(*command.split()[1:], "--help").partition("Options:")[2]
    declared = re.findall(r"^  (-\S.*?)(?:  |$)", options, re.MULTILINE)
    return sorted(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(declared)))


def training_defaults():
    policies = {"MlpPolicy": 0, "DicePolicy": 0, "OddsPolicy": 0, "RoutePolicy": 1}
    return {
        policy: load_config({"env": list(VARIANTS)[game], "policy": policy}).model_dump()
        for policy, game in policies.items()
    }


def spaces():
    found = {}
    for env_id, variants in VARIANTS.items():
        tables = [{"variant": v, "players": n} for v in variants for n in (1, 2, 6)]
        for rules in (*tables, *OTHER_RULES[env_id]):
            env = gym.make(env_id, **rules)
            box = env.observation_space
            found[f"{env_id} {rules}"] = {
                "options": ludi_envs.make_game(env_id, **rules).options,
                "actions": int(env.action_space.n),
                "box": f"{box.dtype} {box.shape}",
                "low": _runs(box.low),
                "high": _runs(box.high),
            }
    return found


def _runs(bounds):
    groups = itertools.groupby(bounds.tolist())
    return ", ".join(f"{len(list(same))} of {value!r}" for value, same in groups)
