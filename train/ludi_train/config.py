"""A training config: the keys that every algorithm takes, and reading and checking one."""

import functools
import math
import operator
import pkgutil
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from ludi_agents.specs import parse_spec
from ludi_envs import configs
from ludi_envs.configs import AnyCase, ConfigSource, Real, Section, Whole
from ludi_envs.deals import DEAL_KEYWORDS, Deals, read_deals
from ludi_envs.errors import LudiError, LudiWarning, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, read_file
from ludi_envs.io.plain_values import plain_value
from ludi_envs.io.user_files import user_path
from ludi_envs.io.yaml_reader import KeyPath
from ludi_envs.options import is_whole, one_of
from ludi_envs.registry import game_class, game_id
from ludi_train import zoo

# Each algorithm's config and learner. The config's module must not import torch.
_PPO = "ludi_train.ppo.config:PpoConfig", "ludi_train.ppo.learner:PpoLearner"
ALGORITHMS = {
    "maskable_ppo": _PPO,
    "ppo": _PPO,
    "search": ("ludi_train.search.config:SearchConfig", "ludi_train.search.learner:SearchLearner"),
}

# Ludi's other files, by keys that no config has.
_RUNS_CONFIG = "A run's config is the config.yaml in its folder"
_NO_CONFIGS = {
    ("trials", "config"): f"a sweep's record. {_RUNS_CONFIG}, such as seed-0/config.yaml",
    ("game", "rules"): f"the record of a model, a tournament or an evaluation. {_RUNS_CONFIG}",
    ("python", "ludi-envs"): f"a run's list of versions. {_RUNS_CONFIG}",
}

Count = Annotated[Whole, Field(ge=1, le=10**15)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Weight = Annotated[Real, Field(ge=0)]
Positive = Annotated[Real, Field(gt=0)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]


class DivergedError(LudiError):
    """The config is valid, but its weights stopped being finite."""


def warn(message: str) -> None:
    warnings.warn(message, LudiWarning, stacklevel=2)


def _schedule(value: Any) -> float | str:
    start, falls = value, False
    if isinstance(value, str):
        text = value.strip().lower()
        start = plain_value(text.removeprefix("lin_"))
        falls = text.startswith("lin_")
    if not (is_whole(start) or isinstance(start, float)) or not 0 <= start < math.inf:
        raise ValueError(f"must be a number of 0 or more, or as in lin_3e-4, not {shown(value)}")
    return f"lin_{float(start)}" if falls else float(start)


Schedule = Annotated[float | str, BeforeValidator(_schedule)]


def scheduled(schedule: float | str, done: float) -> float:
    """A schedule's value when this fraction of the run is done."""
    if isinstance(schedule, str):
        return float(schedule.removeprefix("lin_")) * max(0.0, 1 - done)
    return schedule


class EvaluationSection(Section):
    every: Count = 250_000
    """Steps between evaluations. There is also one at the start and one at the end."""
    games: Annotated[Whole, Field(ge=0, le=10**7)] = 1000
    """Games against each opponent. 0 turns evaluation off."""
    opponents: list[str] = []
    """Agent specs; by default, the training opponents. The mean return over them picks `best/`."""
    seed: Seed = 1_000_003
    """The seed of the deals. It is not `ludi evaluate`'s, so that `best/` is tested afresh."""
    regret: bool = True
    """Whether to log regret, where a solver applies."""


class RunConfig(Section):
    algo: str = "maskable_ppo"
    """`maskable_ppo`; `ppo`, which ignores the masks; or `search`, self-play by search."""
    env: str
    """`Bistrio-v0` or `PictoRace-v0`."""
    env_kwargs: dict[str, Any] = {}
    """Rule options; `observation`, `opponent`, `seat`, `illegal_action`, `deals`, `first_deal`."""
    seed: Seed = 0
    """On the CPU, the same config and seed give the same weights."""
    n_timesteps: Count = 1_000_000
    """The learner's moves in all, rounded up to whole rollouts."""
    init_from: str | None = None
    """A run folder, a saved `.zip` or `pretrained`, whose weights start the run."""
    evaluation: EvaluationSection = EvaluationSection()
    checkpoint_every: Count = 100_000
    """Steps between checkpoints. Ctrl-C, SIGTERM and a new `best/` also write one."""
    snapshot_every: Count | None = None
    """Steps between the models kept in `snapshots/`, besides the first and last. Off by default."""
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"
    """`cpu`, `cuda`, or `auto` for a GPU if there is one."""
    threads: Annotated[Whole, Field(ge=1, le=1024)] = 1
    """Torch's threads. The weights can depend on it."""

    env_keywords: ClassVar[tuple[str, ...]] = ("seat",)
    """What `env_kwargs` takes besides rule options."""
    memory_keys: ClassVar[str] = "the sizes in the config"
    """What to lower when memory runs out."""

    @property
    def rollout_size(self) -> int:
        """The steps that one update counts for."""
        raise NotImplementedError

    @property
    def method(self) -> str:
        """What a curve's title calls it."""
        return self.algo

    @property
    def updates(self) -> int:
        return math.ceil(self.n_timesteps / self.rollout_size)

    def make_game(self) -> Game:
        rules = {k: value for k, value in self.env_kwargs.items() if k not in self.env_keywords}
        return game_class(self.env)(rules, self.env_keywords)

    @property
    def deals(self) -> Deals:
        """The numbered deals that the run trains on."""
        return read_deals(**{k: v for k, v in self.env_kwargs.items() if k in DEAL_KEYWORDS})

    def training_opponents(self) -> list[str]:
        """Whom the run trains against, for a curve's legend."""
        return ["itself"]

    def default_opponents(self) -> list[Any]:
        """Whom to evaluate against, unless the config says. A list of specs fills one table."""
        return ["heuristic"]

    def evaluation_opponents(self) -> dict[str, Any]:
        """Each opponent, or table of them, under its name in the log. A lone player's is `None`."""
        if self.make_game().players == 1:
            return {"alone": None}
        opponents: dict[str, Any] = {}
        for opponent in self.evaluation.opponents or self.default_opponents():
            specs = map(parse_spec, opponent if isinstance(opponent, list) else [opponent])
            names = (spec.attribute or PurePath(spec.source).name for spec in specs)
            label = re.sub(r"\W+", "_", "vs_" + "_".join(names), flags=re.ASCII)
            if label in opponents:
                label += f"_{len(opponents)}"
            opponents[label] = opponent
        return opponents

    def check(self, document: Document, game: Game) -> None:
        """Refuse what the keys' own types let through, and put each value in its usual form."""

    def spec_keys(self) -> list[KeyPath]:
        """Where the config names an agent, a model or a user's class."""
        listed = range(len(self.evaluation.opponents))
        keys: list[KeyPath] = [("evaluation", "opponents", index) for index in listed]
        return [*keys, ("init_from",)] if self.init_from is not None else keys

    def specs(self) -> dict[KeyPath, str]:
        data: Any = self.model_dump()
        return {keys: functools.reduce(operator.getitem, keys, data) for keys in self.spec_keys()}

    def with_specs(self, change: Callable[[str, KeyPath], str]) -> Self:
        """This config with `change(spec, keys)` in place of each spec."""
        data: Any = self.model_dump()
        for keys, spec in self.specs().items():
            functools.reduce(operator.getitem, keys[:-1], data)[keys[-1]] = change(spec, keys)
        return self.model_validate(data)


def load_config(source: ConfigSource, overrides: Mapping[str, Any] = {}) -> RunConfig:
    """A training config, checked, with every name in its usual form and every path absolute.

    Args:
        source: A file's path, the name of a shipped config, or a mapping.
        overrides: Values that replace the config's, under dotted keys as `--set` takes them.

    Returns:
        An object with the config's keys as attributes, and `make_game()`.

    Raises:
        LudiError: A key or a value is not allowed. The message gives its file and line.
    """
    return check_config(read_training_config(source, overrides))


def read_training_config(source: ConfigSource, overrides: Mapping[str, Any]) -> Document:
    """The config as it is written, with the overrides in it."""
    if not isinstance(source, Mapping):
        _refuse_records(user_path(source))
    document = zoo.as_config(configs.read_config(source, "train"), overrides.get("env"))
    zoo.read_dicts(document)  # so that an override can reach into them
    for dotted, value in overrides.items():
        configs.override(document, dotted, value)
    return document


def _refuse_records(path: Path) -> None:
    """Say what a JSON file of Ludi's own is, before it is misread as a config."""
    if path.suffix == ".json" and path.is_file() and isinstance(data := read_file(path).data, dict):
        for keys, what in _NO_CONFIGS.items():
            if data.keys() >= set(keys):
                raise LudiError(f"{path}: this is no config but {what}")


def check_config(document: Document, *, find_files: bool = True) -> RunConfig:
    """Check a config, and put its values in their usual form.

    Without `find_files`, specs stay as written, which will do to compare or describe a run.
    """
    data = document.data
    data.pop("sweep", None)  # only a sweep reads it
    zoo.translate(document)
    configs.inline_files(document)
    with document.placing("algo"):
        data["algo"] = one_of("algo", data.get("algo", "maskable_ppo"), list(ALGORITHMS))
    config_class: type[RunConfig] = pkgutil.resolve_name(ALGORITHMS[data["algo"]][0])
    for key, field in config_class.model_fields.items():
        if data.get(key, True) is None and isinstance(field.default, dict | list | Section):
            del data[key]  # a heading with nothing under it
    config = configs.validate(document, config_class)
    with document.placing("env"):
        config.env = game_id(config.env)
    with document.placing("env_kwargs"):
        game, deals = config.make_game(), config.deals
    others = [key for key in config.env_keywords if key not in DEAL_KEYWORDS]
    keywords = {key: config.env_kwargs[key] for key in others if key in config.env_kwargs}
    config.env_kwargs = game.stored_options | keywords | deals.keywords
    if find_files:
        config = config.with_specs(functools.partial(_found, document))
    config.check(document, game)
    return config


def _found(document: Document, spec: str, keys: KeyPath) -> str:
    with document.placing(*keys):
        parsed = parse_spec(spec).relative_to(configs.folder_of(document, *keys))
        if keys != ("init_from",):  # a run that has begun no longer needs it
            parsed.check_exists()
        return str(parsed)
