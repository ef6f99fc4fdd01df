import numpy as np

from ludi_envs.agent import KeyedAgent
from sticks.rules import LEFT, MOST_TAKEN


class Heuristic(KeyedAgent):
    """Leaves a multiple of four where it can, which is perfect play for two."""

    def choose(self, states, keys):
        return np.maximum(states[:, LEFT] % (MOST_TAKEN + 1), 1)
