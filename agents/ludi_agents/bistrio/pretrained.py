"""Which of Bistrio's shipped models plays which rules."""

from pathlib import Path

from ludi_agents.pretrained import Shipped
from ludi_envs.game import Game

MODELS = Path(__file__).with_name("models")

# By variant and run rule. At a table, `bistrio` plays all but `set_aside`.
_SOLO = {
    ("standard", "permissive"): "bistrio-solo",
    ("standard", "purist"): "bistrio-purist",
    ("four_rolls", "permissive"): "bistrio-rolls",
    ("four_rolls", "purist"): "bistrio-rolls",
    ("set_aside", "permissive"): "bistrio-aside",
    ("set_aside", "purist"): "bistrio-aside-purist",
}


def choose(game: Game, version: int) -> Shipped:
    known = {name: game.options[name] for name in ("variant", "runs") if version > 1}
    variant, runs = known.get("variant", "standard"), known.get("runs", "permissive")
    name = _SOLO[variant, runs] if game.players == 1 or variant == "set_aside" else "bistrio"
    prices = ", ".join(f"{option}={value}" for option, value in game.house_rules.items())
    refusal = prices and f"under the house rules {prices}: it knows only the usual points"
    return Shipped(MODELS / name, type(game)(known), refusal)
