"""What the search asks of a game, beyond its rules.

`notes` is the game's own tuple of tables and scratch space. A value has an entry for each seat.
"""

from typing import Any

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.interface import per_game


@per_game
def begin_search(rules: Any, notes: Any, root: State) -> float:
    """Prepare `notes`, and return the difference in value that is worth exploring for."""
    raise NotImplementedError


@per_game
def list_candidates(rules: Any, notes: Any, state: State, key: int, actions: np.ndarray) -> int:
    """Write the actions in the order to try them, and count them: none where the search stops."""
    raise NotImplementedError


@per_game
def appraise(rules: Any, notes: Any, state: State, value: np.ndarray, glance: np.ndarray) -> None:
    """Write an estimate of a state's value, and a cruder one that `foresee` can average."""
    raise NotImplementedError


@per_game
def foresee(rules: Any, notes: Any, state: State, action: int, glance: np.ndarray) -> bool:
    """Whether chance follows an action. If so, write the exact mean glance at its outcomes."""
    raise NotImplementedError
