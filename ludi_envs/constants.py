"""What the states of all games have in common."""

from typing import Any

import numpy as np
import numpy.typing as npt

State = npt.NDArray[np.int64]
Position = dict[str, Any]

# Every state starts with these two entries. A game's own follow, from COMMON_SIZE.
TO_MOVE = 0
OVER = 1
COMMON_SIZE = 2
