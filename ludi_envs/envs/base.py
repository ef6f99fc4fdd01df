"""What several kinds of environment do alike."""

import traceback
import warnings
from typing import Any

import numpy as np

from ludi_envs.constants import Position, State
from ludi_envs.deals import HasDeals
from ludi_envs.drawing.rendering import HasRenderMode, Renderer
from ludi_envs.errors import LudiWarning, NotPlayingError
from ludi_envs.game import Game

FORFEITS_BEFORE_WARNING = 10


class WarnsOfForfeits:
    """Warns a learner that keeps forfeiting, which nearly always means a forgotten mask."""

    _forfeits_seen = 0

    def _note_forfeits(self, count: int, mask: str = 'info["action_mask"]') -> None:
        """Warn once in an environment's life. `mask` says where its user finds the mask."""
        if self._forfeits_seen >= FORFEITS_BEFORE_WARNING or _is_being_checked():
            return
        self._forfeits_seen += count
        if self._forfeits_seen >= FORFEITS_BEFORE_WARNING:
            warnings.warn(
                "game after game is being forfeited by an illegal action. Choose only among the "
                f"actions that the mask allows: it is {mask}. With sb3-contrib, give predict its "
                "action_masks, and use the evaluate_policy of sb3_contrib.common.maskable",
                LudiWarning,
                stacklevel=1,  # so that Python shows it once for many environments
            )


class SingleGame(HasRenderMode, HasDeals, WarnsOfForfeits):
    """An environment of one game, for Gymnasium or for PettingZoo.

    It keeps its compiled calls in `_bound`, since a step is so short that `game.run` slows it.
    """

    game: Game
    """The rules that are played."""
    metadata: dict[str, Any]
    _bound: Any = None

    def __init__(self, game: Game, observation: str, render_mode: str | None) -> None:
        self.game = game
        self._form = game.form(observation)
        self._renderer = Renderer(game, render_mode)
        self._state = np.zeros(game.state_size, np.int64)
        self._dealer: np.random.Generator | None = None  # the generator that began the deals

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": None}

    def position(self) -> Position:
        """The current position as plain data, with the keys that the game's page lists."""
        return self.game.dump(self._current())

    def render(self) -> Any:
        return self._renderer.render(self._current(), self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    def _current(self) -> State:
        if self._dealer is None:
            raise NotPlayingError("there is no game yet: call reset first")
        return self._state


def _is_being_checked() -> bool:
    """Whether a library's checker is stepping, which ignores the mask on purpose."""
    callers = traceback.walk_stack(None)
    return any(frame.f_code.co_name in ("check_env", "check_env_specs") for frame, _ in callers)
