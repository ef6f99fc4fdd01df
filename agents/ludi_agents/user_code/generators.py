"""Seeding the random generators that an agent draws from without being given a seed."""

import contextlib
import random
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType

import numpy as np

from ludi_agents.user_code.import_hooks import when_imported


def seed_global_generators(seed: int) -> None:
    """Make an agent repeatable even if it draws from the generators that everyone shares."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    when_imported("torch", lambda torch: torch.default_generator.manual_seed(seed))


def seed_unseeded_generators(seed: int) -> None:
    """Make `np.random.default_rng()` repeatable. Only for a process that is one agent's own."""
    np.random.bit_generator.randbits = random.Random(seed).getrandbits  # type: ignore[attr-defined]


def seed_module_generators(modules: Iterable[ModuleType], seed: int) -> None:
    """A function keeps its generator in its module, where one game's draws would shift the next."""
    values = (value for module in modules for value in list(vars(module).values()))
    kinds = np.random.Generator, np.random.RandomState, random.Random
    for own_seed, generator in enumerate((v for v in values if type(v) in kinds), seed + 1):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own_seed).state
        else:
            generator.seed(own_seed % 2**32)


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Leave the caller's global generators as they were found."""
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)
        else:
            when_imported("torch", lambda torch: torch.default_generator.seed())
