"""Where each part of a game of Bistrio lies in its flat state."""

from ludi_envs.bistrio.constants import MAX_PLAYERS, N_DICE
from ludi_envs.constants import COMMON_SIZE

DICE = COMMON_SIZE  # nine faces: white, red, blue, each colour sorted
LOCKED = DICE + N_DICE  # bit i: die i is set aside
SCORE = LOCKED + 1  # of the dice as they lie
ROLLS = SCORE + 1
ROUND = ROLLS + 1
TOTALS = ROUND + 1  # banked points, by seat
STATE_SIZE = TOTALS + MAX_PLAYERS
