"""A batch's games in progress and its deals to come, as plain arrays."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.envs.episode import ENDED, LEDGER_SIZE, PHASE, PLAYING, SEAT
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.formats import check_format

SAVE_FORMAT = 2  # version 1 has no checksum

_TYPES = {"format": "<i8", "rules": "u1", "positions": "<f4", "ledgers": "<i8"}


def save(game: Game, states: State, ledgers: np.ndarray) -> dict[str, np.ndarray]:
    rules = json.dumps({"game": game.id, **game.stored_options}, sort_keys=True)
    saved = {
        "format": np.array([SAVE_FORMAT]),
        "rules": np.frombuffer(rules.encode(), np.uint8).copy(),
        "positions": game.views(states)[0],
        "ledgers": ledgers.copy(),
    }
    return saved | {"checksum": _checksum(saved)}


def restore(game: Game, size: int, saved: Any) -> tuple[State, np.ndarray]:
    """The states and ledgers of `size` games. Anything foreign or damaged is refused."""
    if not isinstance(saved, Mapping):
        raise LudiError(f"a saved batch is the dict that save returned, not {shown(saved)}")
    version = check_format(
        "the saved batch", _read(saved, "format").squeeze().tolist(), SAVE_FORMAT
    )
    arrays = {name: _read(saved, name) for name in _TYPES}
    is_summed = version > 1 or "checksum" in saved
    if is_summed and not np.array_equal(_read(saved, "checksum"), _checksum(arrays)):
        raise _damaged("its checksum does not match")
    _check_rules(game, arrays["rules"])
    states, ledgers = game.from_observations(arrays["positions"]), arrays["ledgers"]
    if len(states) != size:
        raise LudiError(f"this batch has {size} games, but the saved one {len(states)}")
    if ledgers.shape != (size, LEDGER_SIZE) or not _fit(game, states, ledgers):
        raise _damaged("its ledgers do not fit its positions")
    return states, np.array(ledgers, np.int64, order="C")


def _read(saved: Mapping[str, Any], name: str) -> np.ndarray:
    if name not in saved:
        raise LudiError(f"not a saved batch: it has no {name!r}")
    try:
        array = np.asarray(saved[name])  # which may read it from a file
    except (TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(f"its {name!r} cannot be read ({error})") from None
    if array.dtype.kind not in ("iuf" if name == "positions" else "iu"):
        raise _damaged(f"its {name!r} holds {array.dtype}")
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(_TYPES.get(name, "u1"))


def _checksum(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name, dtype in _TYPES.items():
        digest.update(np.asarray(arrays[name], dtype).tobytes())
    return np.frombuffer(digest.digest(), np.uint8).copy()


def _check_rules(game: Game, text: np.ndarray) -> None:
    try:
        rules = {**json.loads(text.tobytes())}
        saved_id = rules.pop("game")
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _damaged("its rules cannot be read") from None
    if saved_id != game.id:
        raise LudiError(f"this batch plays {game.id}, but the saved one {shown(saved_id)}")
    if differences := game.differences(rules):
        theirs, ours = ({k: pair[side] for k, pair in differences.items()} for side in (0, 1))
        raise LudiError(
            f"this batch plays {json.dumps(ours)}, but the saved one {json.dumps(theirs)}"
        )


def _fit(game: Game, states: State, ledgers: np.ndarray) -> bool:
    seats, phases = ledgers[:, SEAT], ledgers[:, PHASE]
    learners_turn = (states[:, TO_MOVE] == seats) | (states[:, OVER] == 1)
    at_rest = (phases == ENDED) | ((phases == PLAYING) & learners_turn)
    return bool((ledgers >= 0).all() and (seats < game.players).all() and at_rest.all())


def _damaged(cause: str) -> LudiError:
    return LudiError(f"the saved batch is damaged: {cause}")
