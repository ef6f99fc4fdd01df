"""Finding the model that a spec names, and making an agent of it."""

from pathlib import Path
from typing import Any

from ludi_agents.networks.agent import NetworkAgent
from ludi_agents.networks.model import Model, read_model, warn_of_other_rules
from ludi_agents.networks.sb3_zip import read_zip
from ludi_agents.pretrained import shipped_model
from ludi_agents.specs import parse_spec
from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.game import Game
from ludi_envs.options import true_or_false


def find_model(spec: str, game: Any) -> Model:
    """The model of a run folder, a zip or `pretrained`. It need not be able to play `game`.

    For a folder, `game` may be `None`.
    """
    parsed = parse_spec(spec)
    is_pretrained = parsed.is_built_in and parsed.source.lower() == "pretrained"
    allowed = "version" if is_pretrained else "trust_code"
    for option in parsed.options.keys() - {allowed}:
        raise LudiError(unknown_name("option", option, [allowed]))
    if is_pretrained:
        return read_model(shipped_model(game, **parsed.options).folder)
    if parsed.path is None or parsed.attribute:
        raise LudiError(f"{spec} has no weights: name a run folder, a saved .zip or pretrained")
    parsed.check_exists()
    return _read(parsed.path, game, **parsed.options)


def load_agent(
    path: Path,
    game: Game,
    seed: int | None,
    deterministic: bool | None = None,
    trust_code: bool = False,
) -> NetworkAgent:
    """The agent of a run folder, a model's folder or a zip saved by Stable-Baselines3."""
    model = _read(path, game, trust_code)
    model.code.check_trusted()
    try:
        agent = model.agent(game, seed, deterministic)
    except LudiError as error:
        raise LudiError(f"{path}: {error}") from None
    warn_of_other_rules(path, model.game, game)
    return agent


def _read(path: Path, game: Game, trust_code: bool = False) -> Model:
    trusted = true_or_false("trust_code", trust_code)
    return read_model(path, trusted) if path.is_dir() else read_zip(path, game)
