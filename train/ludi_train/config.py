"""A training config: its keys, and checking one."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from ludi_agents.networks.architectures import POLICIES, policy_name
from ludi_agents.specs import parse_spec
from ludi_envs.configs import (
    ConfigSource,
    Real,
    Section,
    Whole,
    folder_of,
    inline_files,
    is_overridden,
    read_config,
    validate,
)
from ludi_envs.envs.opponents import Opponents
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, plain_value
from ludi_envs.options import is_whole, list_of
from ludi_envs.registry import game_class, game_id

MAX_ROLLOUT = 2**22
ENV_KEYWORDS = ("opponent", "seat", "illegal_action")

Count = Annotated[Whole, Field(ge=1, le=10**15)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Weight = Annotated[Real, Field(ge=0)]


class DivergedError(LudiError):
    """The config is valid, but its weights stopped being finite."""


def _schedule(value: Any) -> float | str:
    text = value.strip().lower() if isinstance(value, str) else None
    start = value if text is None else plain_value(text.removeprefix("lin_"))
    if not (is_whole(start) or isinstance(start, float)) or not 0 <= start < math.inf:
        raise ValueError(f"must be a number of 0 or more, or as in lin_3e-4, not {shown(value)}")
    return f"lin_{float(start)}" if text and text.startswith("lin_") else float(start)


Schedule = Annotated[float | str, BeforeValidator(_schedule)]


def scheduled(schedule: float | str, done: float) -> float:
    """A schedule's value when this fraction of the run is done."""
    if isinstance(schedule, str):
        return float(schedule.removeprefix("lin_")) * max(0.0, 1 - done)
    return schedule


class Opponent(Section):
    agent: str
    """An agent spec."""
    weight: Weight = 1
    """Its weight in each game's draw."""

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"agent": given} if isinstance(given, str) else given


class SelfPlay(Section):
    weight: Weight = 0
    """The whole pool's weight in each game's draw. 0 turns self-play off."""
    size: Annotated[Whole, Field(ge=1, le=256)] = 4
    """How many frozen past selves the pool holds. A new one replaces the oldest."""
    every: Count = 100_000
    """Steps between two additions to the pool."""


class EvaluationSection(Section):
    every: Count = 250_000
    """Steps between evaluations. There is also one at the start and one at the end."""
    games: Annotated[Whole, Field(ge=0, le=10**7)] = 1000
    """Games against each opponent. 0 turns evaluation off."""
    opponents: list[str] = []
    """Agent specs; by default, the training opponents. The mean return over them picks `best/`."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 1_000_003
    """The seed of the deals. It is not `ludi evaluate`'s, so that `best/` is tested afresh."""
    regret: bool = True
    """Whether to log regret, where a solver applies."""


class TrainConfig(Section):
    env: str
    """`Bistrio-v0` or `PictoRace-v0`."""
    env_kwargs: dict[str, Any] = {}
    """Rule options, and `opponent`, `seat` and `illegal_action`, as `gym.make` takes them."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """The same config and seed give the same weights."""
    policy: str = "MlpPolicy"
    """`MlpPolicy`, `DicePolicy`, `OddsPolicy` or `RoutePolicy`."""
    policy_kwargs: dict[str, Any] = {}
    """The policy's options."""
    n_timesteps: Count = 1_000_000
    """The learner's moves in all, rounded up to whole rollouts."""
    n_envs: Count = 256
    """Games played at once."""
    n_steps: Count = 16
    """Moves in each game between two updates."""
    batch_size: Count = 512
    """Moves in a minibatch."""
    n_epochs: Count = 2
    """Passes over each rollout."""
    learning_rate: Schedule = 3e-4
    """Adam's rate. Here and below, `lin_x` falls from x to 0 over the run."""
    clip_range: Schedule = 0.2
    """How far an update may move an action's chance."""
    ent_coef: Schedule = 0.0
    """The weight of the entropy bonus."""
    vf_coef: Weight = 0.5
    """The weight of the critic's loss."""
    gamma: Fraction = 1.0
    """The discount."""
    gae_lambda: Fraction = 0.95
    """The λ of generalised advantage estimation."""
    max_grad_norm: Annotated[Real, Field(gt=0)] = 0.5
    """The longest gradient allowed."""
    normalize_advantage: bool = True
    """Whether each minibatch's advantages are standardised."""
    target_kl: Annotated[Real, Field(gt=0)] | None = None
    """End an update early when the policy has moved this far."""
    opponents: list[Opponent] = []
    """Specs, or `{agent, weight}` pairs, of which one is drawn for each seat of each game."""
    self_play: SelfPlay = SelfPlay()
    evaluation: EvaluationSection = EvaluationSection()
    checkpoint_every: Count = 100_000
    """Steps between checkpoints. Ctrl-C and SIGTERM also write one."""
    threads: Annotated[Whole, Field(ge=1, le=1024)] = 1
    """Torch's threads. The weights can depend on it."""

    @property
    def rollout_size(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def updates(self) -> int:
        return math.ceil(self.n_timesteps / self.rollout_size)

    @property
    def draws_opponents(self) -> bool:
        return bool(self.opponents or self.self_play.weight)

    def specs(self) -> list[str]:
        """Every agent spec in the config."""
        seated = self.env_kwargs.get("opponent", [])
        drawn = [entry.agent for entry in self.opponents]
        return [
            *([seated] if isinstance(seated, str) else seated),
            *drawn,
            *self.evaluation.opponents,
        ]

    def with_specs(self, change: Callable[[str], str]) -> "TrainConfig":
        config = self.model_copy(deep=True)
        if seated := config.env_kwargs.get("opponent"):
            changed = [*map(change, seated)] if isinstance(seated, list) else change(seated)
            config.env_kwargs["opponent"] = changed
        for entry in config.opponents:
            entry.agent = change(entry.agent)
        config.evaluation.opponents = [*map(change, config.evaluation.opponents)]
        return config

    def make_game(self) -> Game:
        rules = {key: value for key, value in self.env_kwargs.items() if key not in ENV_KEYWORDS}
        return game_class(self.env)(rules, ENV_KEYWORDS)


def load_config(source: ConfigSource, overrides: Mapping[str, Any] = {}) -> TrainConfig:
    """The config, checked and resolved: every name in its usual form, and every path absolute."""
    return check_config(read_config(source, "train", overrides))


def check_config(document: Document) -> TrainConfig:
    document.data.pop("sweep", None)  # only a sweep reads it
    inline_files(document)
    for key in ("env_kwargs", "policy_kwargs", "opponents", "self_play", "evaluation"):
        if document.data.get(key, True) is None:  # a heading with nothing under it
            del document.data[key]
    if isinstance(document.data.get("policy_kwargs"), str):
        raise document.error(
            ["policy_kwargs"],
            "policy_kwargs is never run as Python: write it as YAML, as in {net_arch: [64, 64]}",
        )
    config = validate(document, TrainConfig)
    with document.placing("env"):
        config.env = game_id(config.env)
    with document.placing("env_kwargs"):
        game = config.make_game()
        keywords = {key: config.env_kwargs[key] for key in ENV_KEYWORDS if key in config.env_kwargs}
        seating = keywords.get("seat"), keywords.get("illegal_action", "forfeit")
        Opponents(game, "random").settings(*seating, same_step=True, max_steps=0)
        config.env_kwargs = game.options | keywords
    with document.placing("policy"):
        config.policy = policy_name(config.policy, game)
    options = validate(document, POLICIES[config.policy].options, "policy_kwargs")
    config.policy_kwargs = options.model_dump()
    _check_rollout(config, document)
    _resolve_specs(config, document, game)
    return config


def _check_rollout(config: TrainConfig, document: Document) -> None:
    rollout = config.rollout_size
    if rollout > MAX_ROLLOUT:
        raise document.error(
            ["n_steps"], f"n_envs × n_steps is {rollout:,}; the limit is {MAX_ROLLOUT:,}"
        )
    if config.normalize_advantage and (rollout % config.batch_size or config.batch_size) == 1:
        raise document.error(
            ["batch_size"],
            f"batch_size {config.batch_size} leaves a last minibatch of one sample from n_envs × "
            f"n_steps = {rollout}, whose normalised advantage is NaN; choose a divisor above 1",
        )


def _resolve_specs(config: TrainConfig, document: Document, game: Game) -> None:
    def resolved(spec: Any, *keys: str | int) -> str:
        with document.placing(*keys):
            parsed = parse_spec(spec).relative_to(folder_of(document, *keys))
            parsed.check_exists()
            return str(parsed)

    opponent = config.env_kwargs.get("opponent")
    if opponent is not None and is_overridden(document, "env_kwargs", "opponent"):
        config.opponents, config.self_play = [], SelfPlay()  # as --set replaces any other value
    if opponent is not None and config.draws_opponents:
        raise document.error(
            ["env_kwargs", "opponent"],
            "env_kwargs.opponent cannot be set beside opponents or self_play: list it in opponents",
        )
    if config.opponents and not config.self_play.weight + sum(o.weight for o in config.opponents):
        raise document.error(["opponents"], "at least one opponent needs a weight above 0")
    keys = "env_kwargs", "opponent"
    if isinstance(opponent, list):
        with document.placing(*keys):
            list_of("opponent", opponent, game.players - 1, "agents, one for each other seat")
        config.env_kwargs["opponent"] = [resolved(spec, *keys) for spec in opponent]
    elif "opponent" in config.env_kwargs:
        config.env_kwargs["opponent"] = resolved(opponent, *keys)
    for index, entry in enumerate(config.opponents):
        entry.agent = resolved(entry.agent, "opponents", index)
    config.evaluation.opponents = [
        resolved(spec, "evaluation", "opponents", index)
        for index, spec in enumerate(config.evaluation.opponents)
    ]
