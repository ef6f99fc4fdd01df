"""The warning for a learner that keeps forfeiting, which nearly always means a forgotten mask."""

import traceback
import warnings

from ludi_envs.errors import LudiWarning

FORFEITS_BEFORE_WARNING = 10


class WarnsOfForfeits:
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


def _is_being_checked() -> bool:
    """The libraries' `check_env` and `check_env_specs` step without the mask on purpose."""
    callers = traceback.walk_stack(None)
    return any(frame.f_code.co_name in ("check_env", "check_env_specs") for frame, _ in callers)
