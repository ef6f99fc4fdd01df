"""The random generators that all the code in a process shares."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np

from ludi_agents.import_hooks import when_imported


def seed_global_generators(seed: int) -> None:
    """Make an agent repeatable even if it draws from the generators that everyone shares."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    when_imported("torch", lambda torch: torch.default_generator.manual_seed(seed))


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
