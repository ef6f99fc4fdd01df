"""The model that `algo: search` trains: `model.json`, and its weights in `model.safetensors`.

Neither file can run code, and playing one needs no torch. A game that can be trained in this way
has a `self_play` module, with the weights' `SHAPES`, `play_episode` and `make_player`.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from ludi_agents import model_files
from ludi_envs.agent import KeyedAgent
from ludi_envs.errors import LudiError, LudiWarning, shown
from ludi_envs.game import Game
from ludi_envs.io.formats import check_format
from ludi_envs.io.tensors import Arrays, read_tensors, write_tensors
from ludi_envs.options import list_of
from ludi_envs.registry import game_class, require_part

_FORMAT = 1
_ALGO = "search"


@dataclass(frozen=True)
class ValueModel:
    """Weights, the game of the run that made them, and each set of rules that they learned."""

    game: Game
    trained_on: list[Game]
    weights: Arrays

    def save(self, folder: Path) -> None:
        description = {
            "format": _FORMAT,
            "algo": _ALGO,
            "game": self.game.id,
            "rules": self.game.stored_options,
            "trained_on": [game.stored_options for game in self.trained_on],
        }
        folder.mkdir(exist_ok=True)
        write_tensors(folder / model_files.WEIGHTS_FILE, self.weights)
        model_files.write_description(folder, description)


def self_play_of(game: Game) -> ModuleType:
    part = require_part(game, "ludi_agents", "self_play", "value to learn by search")
    if game.players == 1:
        raise LudiError("a value learned by search needs two players or more")
    return part


def is_value_model(path: Path) -> bool:
    """Whether `path` is a folder that `algo: search` wrote."""
    if not model_files.has_description(path):
        return False
    return model_files.read_description(path).data.get("algo") == _ALGO


def read_value_model(folder: Path) -> ValueModel:
    if not is_value_model(folder):
        raise LudiError(f"{folder} does not hold a model that was trained with algo: search")
    document = model_files.read_description(folder)
    described = document.data
    check_format(folder / model_files.DESCRIPTION_FILE, described["format"], _FORMAT)
    with document.placing():
        game_type = game_class(described.get("game"))
        game = game_type.from_stored(described.get("rules"))
        rule_sets = list_of("trained_on", described.get("trained_on"), None, "sets of rules")
        trained_on = [game_type.from_stored(rules) for rules in rule_sets]
        shapes = self_play_of(game).SHAPES
    weights = read_tensors(folder / model_files.WEIGHTS_FILE)[0]
    for name in sorted(shapes.keys() | weights.keys()):
        found = weights.get(name)
        if found is None or found.shape != shapes.get(name) or found.dtype != np.float32:
            raise LudiError(f"the weights in {folder} do not fit {game.title}, at {shown(name)}")
        if not np.isfinite(found).all():
            raise LudiError(f"the weights {shown(name)} in {folder} are not all finite numbers")
    return ValueModel(game, trained_on, weights)


def load_agent(
    game: Game, path: Path, seed: int | None = None, nodes: int | None = None, version: int = 1
) -> KeyedAgent:
    """Build the search on the value in a run folder. `nodes` and `version` are as for `expert`.

    The first version rests on the value alone, so it shows what the run has learned.
    """
    model = read_value_model(path)
    if model.game.id != game.id:
        raise LudiError(f"{path} was trained on {model.game.title}, and cannot play {game.title}")
    player = self_play_of(game).make_player(game, seed, model.weights, nodes, version)
    differences = (game.differences(trained.options) for trained in model.trained_on)
    if fewest := min(differences, key=len, default={}):
        listed = ", ".join(f"{name}={shown(now)}" for name, (_, now) in fewest.items())
        message = f"{path.name} was not trained with {listed}, and may play those rules badly"
        warnings.warn(message, LudiWarning, stacklevel=1)
    return player
