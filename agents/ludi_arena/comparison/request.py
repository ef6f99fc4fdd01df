"""What a comparison is asked to play, as it is stored in `request.json`."""

import hashlib
import itertools
import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ludi_agents.factory import game_of
from ludi_agents.specs import parse_spec
from ludi_agents.versions import with_first_expert
from ludi_envs.configs import as_typed
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.formats import stored_json
from ludi_envs.io.storage import write_text
from ludi_envs.io.work_folder import changed_settings, refuse_changes
from ludi_envs.options import list_of, read_options, whole_number
from ludi_envs.randomness import check_seed
from ludi_envs.registry import game_class, require_part

REQUEST_FORMAT = 2
REQUEST_FILE = "request.json"
MAX_RULE_SETS = 64
MAX_GAMES = 1_000_000


@dataclass
class Choice:
    """One value of a varied option."""

    value: Any
    label: str


@dataclass
class Combination:
    """A rule set, with the value that it takes of each varied option."""

    game: Game
    choices: dict[str, Choice]

    @property
    def name(self) -> str:
        return _name(self.choices)

    @property
    def folder(self) -> str:
        """Its folder's name, made of its values so that it stays when others are added."""
        words = [f"{key}-{_word(self.choices[key].value)}" for key in sorted(self.choices)]
        return ".".join(words) or "rules"


@dataclass
class Request:
    game: str
    options: dict[str, Any]
    vary: dict[str, list[Choice]]
    agent: str
    """The spec as it was given."""
    resolved: str
    """The spec with absolute paths. Stored, they start at the comparison's folder."""
    games: int
    seed: int
    first_format: int = REQUEST_FORMAT
    """The format version that the comparison began in. In 1, `expert` was its first version."""

    def rule_sets(self) -> list[Combination]:
        """Every combination. Too many, or any that is invalid, is refused."""
        if (count := math.prod(map(len, self.vary.values()))) > MAX_RULE_SETS:
            raise LudiError(
                f"these values make {count:,} combinations; the limit is {MAX_RULE_SETS}"
            )
        rule_sets = []
        for combination in itertools.product(*self.vary.values()):
            choices = dict(zip(self.vary, combination, strict=True))
            rules = self.options | {key: choice.value for key, choice in choices.items()}
            try:
                game = game_class(self.game).from_stored(rules)
                if game.players == 1:
                    raise LudiError("a comparison needs players of 2 or more")
            except LudiError as error:
                raise LudiError(f"cannot play {_name(choices)}: {error}") from None
            rule_sets.append(Combination(game, choices))
        return rule_sets

    def pinned(self, spec: str, game: Game) -> str:
        """The agent's spec, with the version that the comparison began with if that is older."""
        first = with_first_expert(parse_spec(spec), game)
        return str(first) if self.first_format == 1 and first != parse_spec(spec) else spec

    def continuing(self, old: "Request", folder: Path) -> "Request":
        """This request with the values of `old` too. One that changes its games is refused."""
        changes = changed_settings(old._fixed_settings(), self._fixed_settings())
        if old.resolved != self.resolved:
            changes.append(f"agent was {shown(old.agent)} and is now {shown(self.agent)}")
        if self.games < old.games:
            changes.append(f"games was {old.games} and is now {self.games}, but can only grow")
        advice = "Only more games or other values of the same options extend a comparison"
        refuse_changes(folder, changes, advice)
        vary = {key: _extended(old.vary[key], choices) for key, choices in self.vary.items()}
        # The records know the agent by its old name.
        return replace(self, vary=vary, agent=old.agent, first_format=old.first_format)

    def save(self, folder: Path) -> None:
        stored = replace(self, resolved=str(parse_spec(self.resolved).seen_from(folder)))
        data = {"format": REQUEST_FORMAT, **asdict(stored)}
        write_text(folder / REQUEST_FILE, json.dumps(data, indent=2))

    def _fixed_settings(self) -> dict[str, Any]:
        fixed = {"game": self.game, "seed": self.seed, "what varies": sorted(self.vary)}
        return fixed | self.options


def read_request(
    env: Any,
    vary: Any,
    options: Mapping[str, Any],
    agent: Any = "expert",
    games: int | None = None,
    seed: int = 0,
) -> Request:
    """A user's arguments, checked. Files that options name are read now."""
    game_type = game_class(env) if isinstance(env, str) else type(game_of(env))
    if not isinstance(vary, Mapping):
        raise LudiError(f"vary maps each option to a list of its values, not {shown(vary)}")
    for key in vary:
        if key in options:
            raise LudiError(f"{key} is both varied and set: leave out one of the two")
    if not isinstance(env, str):
        options = {k: v for k, v in game_of(env).given.items() if k not in vary} | dict(options)
    if not isinstance(agent, str | os.PathLike):
        raise LudiError(
            'the agent is a spec such as "expert" or "agent.py:Agent", from which other '
            f"processes can build it, not {shown(agent)}"
        )
    checked = read_options(game_type.declared_options, options)
    usual_games = require_part(game_type, "ludi_agents", "leader").GAMES_TO_COMPARE
    return Request(
        game_type.id,
        _plain({key: checked[key] for key in options}),
        {key: _choices(game_type, key, values) for key, values in vary.items()},
        os.fspath(agent),
        str(parse_spec(agent).relative_to(Path())),
        whole_number("games", usual_games if games is None else games, 1, MAX_GAMES),
        check_seed(seed),
    )


def load_request(folder: Path) -> Request:
    with stored_json(folder / REQUEST_FILE, "comparison", REQUEST_FORMAT) as data:
        request = TypeAdapter(Request).validate_python({"first_format": data["format"]} | data)
        if not (0 < request.games <= MAX_GAMES and all(request.vary.values())):
            raise LudiError("it has nothing to play")
    return replace(request, resolved=str(parse_spec(request.resolved).relative_to(folder)))


def _choices(game_type: type[Game], key: str, values: Any) -> list[Choice]:
    if isinstance(values, range):
        values = list(values[: MAX_RULE_SETS + 1])
    values = list_of(f"the values of {key}", values, None, "values")
    if not 1 <= len(values) <= MAX_RULE_SETS:
        raise LudiError(
            f"{key} needs 1 to {MAX_RULE_SETS} values: that many combinations is the limit"
        )
    choices: list[Choice] = []
    for number, given in enumerate(values, 1):
        value = _plain(read_options(game_type.declared_options, {key: given})[key])
        label = as_typed(value)
        if isinstance(value, list):
            is_file = game_type.option(key).names_a_file(given)
            label = Path(given).name if is_file else f"list {number}"
        if any(value == choice.value for choice in choices):
            raise LudiError(f"{key} has the value {label} twice")
        choices.append(Choice(value, label))
    return choices


def _extended(old: list[Choice], given: list[Choice]) -> list[Choice]:
    """The given values if they hold all the old ones, and else the old ones, then the new."""
    old_values, given_values = [each.value for each in old], [each.value for each in given]
    if all(value in given_values for value in old_values):
        return given
    choices = list(old)
    for choice in given:
        if choice.value not in old_values:
            is_taken = any(choice.label == other.label for other in choices)
            choices.append(Choice(choice.value, f"list {len(choices) + 1}") if is_taken else choice)
    return choices


def _plain(value: Any) -> Any:
    """The value as it will come back from a JSON file."""
    return json.loads(json.dumps(value))


def _name(choices: Mapping[str, Choice]) -> str:
    return ", ".join(f"{key}={choice.label}" for key, choice in choices.items()) or "these rules"


def _word(value: Any) -> str:
    text = as_typed(value)
    return hashlib.sha256(text.encode()).hexdigest()[:8] if isinstance(value, list) else text
