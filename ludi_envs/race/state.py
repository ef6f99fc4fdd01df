"""Where each part of a race lies in its flat state."""

from ludi_envs.constants import COMMON_SIZE
from ludi_envs.race.constants import MAX_ATTRIBUTES, MAX_PLAYERS, MAX_STAGES

UNPLACED = -1
UNLIMITED = -1

# The board is sets of cells, each an int64 whose bit number is the cell.
TILES = COMMON_SIZE
NEUTRAL = TILES + 1
CODE_BITS = NEUTRAL + 1  # for each bit of a tile's code, the cells where it is set
LAST_CODE_BIT = CODE_BITS + 3 * MAX_ATTRIBUTES - 1
PAWNS = LAST_CODE_BIT + 1  # a cell or UNPLACED, by seat
STAGES = PAWNS + MAX_PLAYERS  # a cell, by stage
VISITED = STAGES + MAX_STAGES  # a set of stages, by seat
TOKENS = VISITED + MAX_PLAYERS  # a count or UNLIMITED, by seat
TURN = TOKENS + MAX_PLAYERS
STATE_SIZE = TURN + 1
