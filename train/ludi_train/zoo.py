"""Reading RL Baselines3 Zoo's configs: an entry under its heading, or a saved `config.yml`."""

import ast
import contextlib
from typing import Any

from ludi_agents.specs import Spec
from ludi_envs.errors import LudiError, shown
from ludi_envs.io.documents import Document, read_file
from ludi_envs.registry import GAMES, game_id

# Where the Zoo's defaults, which are Stable-Baselines3's, differ from Ludi's.
DEFAULTS = {"n_envs": 1, "n_steps": 2048, "batch_size": 64, "n_epochs": 10, "gamma": 0.99}

_OFF: tuple[Any, ...] = (None, False, [], {})
_REASONS = {
    key: reason
    for keys, reason in {
        "use_sde use_sde_at_warmup noise_type noise_std": (
            "it adds noise to continuous actions, and these games' actions are discrete"
        ),
        "frame_stack": "an observation holds the whole position, so earlier ones add nothing",
        "env_wrapper vec_env_class vec_env_kwargs": (
            "the games run as one batch; use vec_env_wrapper, env_kwargs.observation, normalize, "
            "or a features extractor of your own"
        ),
        "monitor_kwargs stats_window_size tensorboard_log": (
            "every run logs each rollout's games to its own progress.csv and tensorboard/"
        ),
        "normalize_kwargs": "write these settings under normalize",
        "rollout_buffer_class rollout_buffer_kwargs": "the buffer is always the algorithm's own",
        "buffer_size learning_starts train_freq gradient_steps tau target_update_interval "
        "exploration_fraction exploration_initial_eps exploration_final_eps replay_buffer_class "
        "replay_buffer_kwargs optimize_memory_usage policy_delay target_entropy n_quantiles "
        "target_policy_noise target_noise_clip top_quantiles_to_drop_per_net": (
            "it belongs to off-policy algorithms such as DQN, and this config trains PPO"
        ),
        "use_rms_prop rms_prop_eps": "it belongs to A2C, and this config trains PPO",
        "cg_max_steps cg_damping n_critic_updates sub_sampling_factor line_search_max_iter "
        "line_search_shrinking_factor": "it belongs to TRPO, and this config trains PPO",
        "n_delta n_top delta_std alive_bonus_offset zero_policy n_eval_episodes": (
            "it belongs to ARS, and this config trains PPO"
        ),
    }.items()
    for key in keys.split()
}
# With discrete actions, these change nothing that Stable-Baselines3 learns.
_IDLE_KEYS = ("sde_sample_freq", "verbose")
_IDLE_POLICY_KEYS = ("log_std_init", "full_std", "use_expln")


def as_config(document: Document, env: Any) -> Document:
    """The Zoo's entry for a Ludi game, with the Zoo's defaults. Any other config stays as it is."""
    data = document.data
    if document.is_pairs:
        data = DEFAULTS | _saved_game(document) | data
        if not env and "env" not in data:
            raise document.error([], "this saved config names no game: add --set env=NAME")
        return Document(data, document.path, document.places)
    headings = {key: _game(key) for key, entry in data.items() if isinstance(entry, dict)}
    is_entries = any(
        isinstance(v, dict) and v.keys() & {"policy", "n_timesteps"} for v in data.values()
    )
    if "env" in data or not (any(headings.values()) or is_entries):
        return document
    wanted = [key for key, game in headings.items() if game and (not env or game == _game(env))]
    if not wanted and env and "default" in headings:
        wanted = ["default"]
    holds = "this holds RL Baselines3 Zoo entries"
    if not wanted:
        raise document.error([], f"{holds} but none for {env or ' or '.join(GAMES)}")
    if len(wanted) > 1:
        advice = "choose one with --set env=NAME"
        raise document.error([], f"{holds} for {' and '.join(wanted)}: {advice}")
    (heading,) = wanted
    for key in data:
        if not isinstance(data[key], dict) or key in ("env_kwargs", "evaluation", "sweep"):
            raise document.error([key], f"{key} must be indented under the heading {heading}")
    places = {
        keys[1:]: at for keys, at in document.places.items() if keys[0] == heading and keys[1:]
    }
    return Document({"env": heading, **DEFAULTS, **data[heading]}, document.path, places)


def translate(document: Document) -> None:
    """Put the Zoo's ways of writing a value in Ludi's, and say why its other keys are refused."""
    data = document.data
    if str(data.get("algo")).lower() == "search":
        return
    for key in [key for key in data if key in _REASONS or key in _IDLE_KEYS]:
        value = data.pop(key)
        if key in _REASONS and value not in _OFF and (key, value) != ("frame_stack", 1):
            raise document.error([key], f"Ludi does not take {key}: {_REASONS[key]}")
    read_dicts(document)
    if isinstance(policy := data.get("policy"), str):
        if "Lstm" in policy and "." not in policy and ":" not in policy:
            raise document.error(
                ["policy"], f"Ludi has no {policy}: an observation holds the whole position"
            )
        data["policy"] = "MlpPolicy" if policy == "MultiInputPolicy" else _class_spec(policy)
    if isinstance(options := data.get("policy_kwargs"), dict):
        for key in _IDLE_POLICY_KEYS:
            options.pop(key, None)
        match options.get("net_arch"):
            case [dict() as towers]:
                options["net_arch"] = towers
        if isinstance(extractor := options.get("features_extractor_class"), str):
            options["features_extractor_class"] = _class_spec(extractor)
    for key in ("callback", "vec_env_wrapper"):
        if key in data:
            given = data[key] or []
            data[key] = [*map(_object_spec, given if isinstance(given, list) else [given])]


def read_dicts(document: Document) -> None:
    """Parse the text of `policy_kwargs` and `normalize`, which the Zoo would run as Python."""
    for key in ("policy_kwargs", "normalize"):
        if isinstance(text := document.data.get(key), str):
            try:
                document.data[key] = _data(ast.parse(" ".join(text.split()), mode="eval").body)
            except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                raise document.error(
                    [key],
                    f"{key} is never run as Python, so {shown(text)} may hold only dict(…), "
                    "lists, plain values and the names of classes",
                ) from None
    if document.data.get("normalize") is True:
        document.data["normalize"] = {}


def _game(name: Any) -> str | None:
    with contextlib.suppress(LudiError):
        return game_id(name)
    return None


def _saved_game(document: Document) -> dict[str, Any]:
    """The game of a saved config, from the `args.yml` beside it or else from its folder's name."""
    folder = document.folder.absolute()
    arguments = read_file(folder / "args.yml").data if (folder / "args.yml").is_file() else {}
    arguments = arguments if isinstance(arguments, dict) else {}
    saved = {
        "env": arguments.get("env") or _game(folder.name),
        "env_kwargs": arguments.get("env_kwargs"),
    }
    return {key: value for key, value in saved.items() if value}


def _class_spec(name: str) -> str:
    """The spec `module:Class`, which the Zoo writes as `module.Class`."""
    module, _, attribute = name.rpartition(".")
    names_a_class = module and attribute != "py" and _is_dotted_name(name)
    return f"{module}:{attribute}" if names_a_class else name


def _is_dotted_name(text: str) -> bool:
    return all(map(str.isidentifier, text.split(".")))


def _object_spec(given: Any) -> Any:
    """The spec of a callback or a wrapper, which the Zoo writes as `module.Class: {options}`."""
    if isinstance(given, dict) and len(given) == 1:
        ((name, options),) = given.items()
        source, _, attribute = _class_spec(name).rpartition(":")
        if source and isinstance(options or {}, dict):
            return str(Spec(source, attribute, options or {}))
    return _class_spec(given) if isinstance(given, str) else given


def _data(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[]) if all(k.arg for k in node.keywords):
            return {item.arg: _data(item.value) for item in node.keywords}
        case ast.Dict() if None not in node.keys:
            pairs = zip(node.keys, node.values, strict=True)
            return {ast.literal_eval(key): _data(value) for key, value in pairs if key}
        case ast.List() | ast.Tuple():
            return [_data(item) for item in node.elts]
        case ast.Name() | ast.Attribute() if _is_dotted_name(ast.unparse(node)):
            return ast.unparse(node)
    return ast.literal_eval(node)
