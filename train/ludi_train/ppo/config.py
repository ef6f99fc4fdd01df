"""The keys of a config that trains with PPO."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator, model_validator

from ludi_agents.networks import policy_options
from ludi_agents.networks.architectures import (
    architecture,
    is_class_spec,
    observation_form,
    policy_name,
)
from ludi_agents.networks.normalization import NormalizeOptions
from ludi_agents.specs import parse_spec
from ludi_envs.configs import Section, Whole, is_overridden
from ludi_envs.deals import DEAL_KEYWORDS
from ludi_envs.envs.keywords import read_settings
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.io.documents import Document
from ludi_envs.io.yaml_reader import KeyPath
from ludi_envs.options import list_of
from ludi_train.config import Count, Fraction, Positive, RunConfig, Schedule, Weight, warn

MAX_ROLLOUT = 2**22

_OBJECT_KEYS = ("callback", "vec_env_wrapper")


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


class PpoConfig(RunConfig):
    policy: str = "MlpPolicy"
    """The name of one of Ludi's policies, or your own as `file.py:Class` or `module:Class`."""
    policy_kwargs: dict[str, Any] = {}
    """The policy's options."""
    n_envs: Count = 256
    """Games played at once."""
    n_steps: Count = 16
    """Moves in each game between two updates."""
    batch_size: Count = 512
    """Moves in a minibatch."""
    n_epochs: Count = 2
    """Passes over each rollout."""
    learning_rate: Schedule = 3e-4
    """Adam's rate. Here and in the next three keys, `lin_x` falls from x to 0 over the run."""
    clip_range: Schedule = 0.2
    """How far an update may move an action's chance."""
    clip_range_vf: Schedule | None = None
    """How far an update may move the critic's value. By default there is no limit."""
    ent_coef: Schedule = 0.0
    """The weight of the entropy bonus."""
    vf_coef: Weight = 0.5
    """The weight of the critic's loss."""
    gamma: Fraction = 1.0
    """The discount."""
    gae_lambda: Fraction = 0.95
    """The λ of generalised advantage estimation."""
    max_grad_norm: Positive = 0.5
    """The longest gradient allowed."""
    normalize_advantage: bool = True
    """Whether each minibatch's advantages are standardised."""
    target_kl: Positive | None = None
    """End an update early when the policy has moved this far."""
    normalize: NormalizeOptions | None = None
    """`true` standardises observations and rewards; or give `VecNormalize`'s options."""
    callback: list[str] = []
    """One Stable-Baselines3 callback or a list of them, each as `file.py:Class(option=…)`."""
    vec_env_wrapper: list[str] = []
    """One `VecEnvWrapper` or a list, written like a callback. It may change rewards and actions."""
    opponents: list[Opponent] = []
    """Specs, or `{agent, weight}` pairs, of which one is drawn for each seat of each game."""
    self_play: SelfPlay = SelfPlay()

    env_keywords: ClassVar = ("opponent", "seat", "illegal_action", "observation", *DEAL_KEYWORDS)
    memory_keys: ClassVar = "n_envs, n_steps, batch_size or the policy's size"

    @field_validator("normalize", mode="before")
    @classmethod
    def _from_switch(cls, given: Any) -> Any:
        if not isinstance(given, bool | dict | None):
            raise ValueError("must be true, false, or options such as {norm_reward: false}")
        if isinstance(given, bool):
            return {} if given else None
        return given

    @property
    def rollout_size(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def method(self) -> str:
        name = parse_spec(self.policy).attribute or self.policy
        return f"{name} without masks" if self.algo == "ppo" else name

    @property
    def observation(self) -> str:
        return self.env_kwargs.get("observation", "flat")

    @property
    def draws_opponents(self) -> bool:
        return bool(self.opponents or self.self_play.weight)

    def named_opponents(self) -> list[str]:
        """The specs that the config gives to train against."""
        seated = self.env_kwargs.get("opponent") or []
        drawn = [entry.agent for entry in self.opponents if entry.weight]
        return drawn + (seated if isinstance(seated, list) else [seated])

    def training_opponents(self) -> list[str]:
        pool = ["past selves"] if self.self_play.weight else []
        return [*self.named_opponents(), *pool] or ["random"]

    def default_opponents(self) -> list[Any]:
        fixed = self.env_kwargs.get("opponent", "heuristic" if self.self_play.weight else "random")
        return [entry.agent for entry in self.opponents] or [fixed]

    def spec_keys(self) -> list[KeyPath]:
        keys: list[KeyPath] = []
        if isinstance(seated := self.env_kwargs.get("opponent"), list):
            keys += [("env_kwargs", "opponent", index) for index in range(len(seated))]
        elif "opponent" in self.env_kwargs:
            keys += [("env_kwargs", "opponent")]
        keys += [("opponents", index, "agent") for index in range(len(self.opponents))]
        keys += [(key, index) for key in _OBJECT_KEYS for index in range(len(getattr(self, key)))]
        return [*keys, *policy_options.named(self.policy, self.policy_kwargs), *super().spec_keys()]

    def check(self, document: Document, game: Game) -> None:
        if self.init_from and not document.data.keys() >= {"policy", "policy_kwargs"}:
            with document.placing("init_from"):
                self._inherit(document.data, game)
        self._check_policy(document, game)
        self._check_normalize(document)
        self._check_rollout(document)
        self._check_opponents(document, game)
        for key in _OBJECT_KEYS:
            for index, spec in enumerate(getattr(self, key)):
                if not parse_spec(spec).attribute:
                    raise document.error([key, index], f"name a {key} as file.py:Class")

    def _inherit(self, given: dict[str, Any], game: Game) -> None:
        """Take what the config does not say of the network from the model that it starts from."""
        from ludi_agents.networks.loading import find_model

        model = find_model(str(self.init_from), game)
        if "policy" in given and self.policy.lower() != model.policy.lower():
            return
        model.code.check_trusted()
        self.policy, self.policy_kwargs = model.policy, model.policy_kwargs | self.policy_kwargs
        self.env_kwargs.setdefault("observation", model.observation)
        if model.normalization and "normalize" not in given:
            self.normalize = model.normalization.options

    def _check_policy(self, document: Document, game: Game) -> None:
        with document.placing("policy"):
            self.policy = policy_name(self.policy, game)
        options = Document({"policy_kwargs": self.policy_kwargs}, document.path, document.places)
        self.policy_kwargs = policy_options.checked_options(options, self.policy, game)
        with document.placing("env_kwargs", "observation"):
            usual = architecture(self.policy, game).observation or "flat"
            form = observation_form(self.policy, self.env_kwargs.pop("observation", usual), game)
        if form != "flat":
            self.env_kwargs["observation"] = form

    def _check_normalize(self, document: Document) -> None:
        decodes = self.policy != "MlpPolicy" and not is_class_spec(self.policy)
        if self.normalize and self.normalize.norm_obs and decodes:
            cause = f"{self.policy} needs the observation as it is"
            given = document.data.get("normalize")
            if isinstance(given, dict) and "norm_obs" in given:
                raise document.error(["normalize"], f"{cause}: set normalize.norm_obs to false")
            warn(f"{cause}, so normalize applies to rewards alone")
            self.normalize.norm_obs = False

    def _check_rollout(self, document: Document) -> None:
        rollout = self.rollout_size
        if rollout > MAX_ROLLOUT:
            raise document.error(
                ["n_steps"], f"n_envs × n_steps is {rollout:,}; the limit is {MAX_ROLLOUT:,}"
            )
        last_minibatch = rollout % self.batch_size or self.batch_size
        if self.normalize_advantage and last_minibatch == 1:
            raise document.error(
                ["batch_size"],
                f"batch_size {self.batch_size} leaves a last minibatch of one sample from n_envs × "
                f"n_steps = {rollout}, whose normalised advantage is NaN; choose a divisor above 1",
            )
        if self.clip_range_vf == 0:
            raise document.error(["clip_range_vf"], "clip_range_vf must be above 0, or left out")

    def _check_opponents(self, document: Document, game: Game) -> None:
        keys, opponent = ("env_kwargs", "opponent"), self.env_kwargs.get("opponent")
        illegal_action = self.env_kwargs.get("illegal_action", "forfeit")
        with document.placing("env_kwargs"):
            settings = read_settings(game, self.env_kwargs.get("seat"), illegal_action)
            if self.algo == "ppo" and not settings.forfeits:
                raise LudiError(
                    "illegal_action must be forfeit, as algo ppo makes illegal moves",
                    key="illegal_action",
                )
            if isinstance(opponent, list):
                list_of("opponent", opponent, game.players - 1, "agents, one for each other seat")
        if opponent is not None and is_overridden(document, *keys):
            self.opponents, self.self_play = [], SelfPlay()  # as --set replaces any other value
        if opponent is not None and self.draws_opponents:
            raise document.error(
                keys,
                "env_kwargs.opponent cannot be set beside opponents or self_play: "
                "list it in opponents",
            )
        if self.opponents and not self.self_play.weight + sum(o.weight for o in self.opponents):
            raise document.error(["opponents"], "at least one opponent needs a weight above 0")
