"""What a sweep varies: the `sweep` section of a training config."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from ludi_envs.configs import ConfigSource, Real, Section, Whole, override, read_config, validate
from ludi_envs.errors import shown
from ludi_envs.io.documents import Document, plain_value
from ludi_envs.options import is_whole
from ludi_train.config import TrainConfig, check_config

MAX_SEEDS = 1000


class Space(Section):
    choices: list[Any] = []
    """The values to choose among. A plain list means the same."""
    low: Real | None = None
    """A range's least value. Where the config has a `lin_` schedule, so has each trial."""
    high: Real | None = None
    """The greatest value. The range is of whole numbers where the config's own value is one."""
    log: bool = False
    """Whether the range is searched on a logarithmic scale."""

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        return {"choices": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _one_kind(self) -> "Space":
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None or self.low > self.high:
            raise ValueError("give a list of choices, or a range with low up to high")
        if self.log and self.low <= 0:
            raise ValueError("a logarithmic range must start above 0")
        return self


class SweepSection(Section):
    seeds: list[Annotated[Whole, Field(ge=0, lt=2**63)]] | None = None
    """A list of seeds, or how many to take from the config's `seed` on. By default 3."""
    search: dict[str, Space] = {}
    """By dotted key, the values to search."""
    trials: Annotated[Whole, Field(ge=1, le=100_000)] = 20
    """How many settings a search tries."""
    trials_at_once: Annotated[Whole, Field(ge=1, le=1000)] = 2
    """How many settings are drawn before their results are seen. Raise it for many workers."""

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int] | None) -> list[int] | None:
        if seeds is not None and not 0 < len(seeds) == len(set(seeds)) <= MAX_SEEDS:
            raise ValueError(f"must be 1 to {MAX_SEEDS:,} different seeds, not {shown(seeds)}")
        return seeds


@dataclass(frozen=True)
class SweepConfig:
    document: Document  # as written, so that each trial's defaults follow from its own values
    base: TrainConfig
    seeds: list[int]
    search: dict[str, Space]
    trials: int
    trials_at_once: int

    def run_config(self, values: Mapping[str, Any], seed: int) -> TrainConfig:
        document = copy.deepcopy(self.document)
        for key, value in {**values, "seed": seed}.items():
            override(document, key, value)
        return check_config(document)

    def own_value(self, key: str) -> Any:
        value: Any = self.base.model_dump()
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value

    def in_range(self, key: str, number: float) -> Any:
        """A number of a key's range, in the form of the config's own value."""
        own = self.own_value(key)
        if isinstance(own, str) and own.startswith("lin_"):
            return f"lin_{number}"
        return round(number) if is_whole(own) else number


def load_sweep(
    source: ConfigSource, overrides: Mapping[str, Any], section: Mapping[str, Any]
) -> SweepConfig:
    """`section` holds keys of the `sweep` section that replace the config's."""
    given = {f"sweep.{key}": value for key, value in section.items() if value is not None}
    document = read_config(source, "train", {**overrides, **given})
    base = check_config(copy.deepcopy(document))
    written = document.data.get("sweep") or {}
    if isinstance(written, dict):
        count = written.get("seeds", 3)
        if is_whole(count := plain_value(count) if isinstance(count, str) else count):
            if not 1 <= count <= MAX_SEEDS:
                raise document.error(["sweep", "seeds"], f"seeds must be from 1 to {MAX_SEEDS:,}")
            document.data["sweep"] = {**written, "seeds": [*range(base.seed, base.seed + count)]}
    own = validate(document, SweepSection, "sweep")
    if not base.evaluation.games:
        raise document.error(["evaluation", "games"], "a sweep needs evaluation.games above 0")
    if "seed" in own.search:
        raise document.error(["sweep", "search", "seed"], "list the seeds under sweep.seeds")
    trials = own.trials if own.search else 1
    config = SweepConfig(
        document, base, own.seeds or [base.seed], own.search, trials, own.trials_at_once
    )
    for key, space in own.search.items():  # a misspelt key must not wait for its trial
        with document.placing("sweep", "search", key):
            ends = [config.in_range(key, end) for end in (space.low, space.high) if end is not None]
            for value in space.choices or ends:
                config.run_config({key: value}, base.seed)
    return config
