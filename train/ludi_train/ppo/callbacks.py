"""A user's Stable-Baselines3 callbacks, and what they log."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter

from ludi_agents.specs import parse_spec
from ludi_agents.user_code import importing
from ludi_envs.errors import LudiError, shown
from ludi_train.config import warn


class Callbacks(CallbackList):
    """A callback that returns false ends the run after this update, where it can be resumed."""

    def __init__(self, specs: list[str]) -> None:
        super().__init__([*map(_build, specs)])
        self.stopping: list[BaseCallback] = []

    def add(self, given: Any) -> None:
        for callback in given if isinstance(given, list | tuple) else [given]:
            if callable(callback) and not isinstance(callback, type | BaseCallback):
                callback = ConvertCallback(callback)
            if not isinstance(callback, BaseCallback):
                raise LudiError(
                    "callback takes objects of Stable-Baselines3's BaseCallback, "
                    f"not {shown(callback)}; a spec goes in the config"
                )
            self.callbacks.append(callback)

    def _on_step(self) -> bool:
        for callback in (each for each in self.callbacks if each not in self.stopping):
            if (goes_on := callback.on_step()) is None:
                raise LudiError(
                    f"the callback {type(callback).__name__} returned nothing from its step: "
                    "return True to go on, or False to end the run"
                )
            if not goes_on:
                self.stopping.append(callback)
        return True


class Figures(KVWriter):
    """Gathers what PPO and the callbacks record, even where a callback dumps the logger."""

    def __init__(self) -> None:
        self.recorded: dict[str, float] = {}

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        for name, value in key_values.items():
            is_taken = name.startswith(("eval/", "time/"))  # these pick best/ and place the row
            try:
                self.recorded[f"callback/{name}" if is_taken else name] = float(value)
            except (TypeError, ValueError, RuntimeError):
                warn(f"{name} is left out of the log, which holds only numbers")


def _build(text: str) -> BaseCallback:
    spec = parse_spec(text)
    kind = importing.load_class(spec)
    try:
        callback = kind(**spec.options)
    except (Exception, SystemExit) as error:
        raise importing.failure(spec, error) from error
    if not isinstance(callback, BaseCallback):
        raise LudiError(
            f"cannot use {spec}: a callback must extend Stable-Baselines3's BaseCallback"
        )
    return callback
