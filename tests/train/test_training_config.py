import pytest

from ludi_envs import LudiError
from ludi_envs.configs import shipped_configs
from ludi_envs.errors import LudiWarning
from ludi_train.config import load_config, scheduled
from ludi_train.run_folder import write_config


@pytest.mark.parametrize("name", shipped_configs("train"))
def test_shipped_configs_survive_being_resolved_and_read_again(name, tmp_path):
    config = load_config(name)
    write_config(tmp_path, config)
    assert load_config(tmp_path / "config.yaml") == config


def test_spellings_and_paths_relative_to_the_config(tmp_path):
    folder = tmp_path / "mes réglages"
    folder.mkdir()
    (folder / "bag.txt").write_text("00 01 10 *\n" * 8)
    (folder / "rival.py").touch()
    (folder / "run.yaml").write_text(
        "env: pictorace\nenv_kwargs: {variant: Small, tiles: bag.txt}\npolicy: routepolicy\n"
        "policy_kwargs: {activation_fn: nn.relu}\n"
        "n_timesteps: !!float 1e6\nlearning_rate: LIN_3e-4\n"
        "opponents:\n  - rival.py:Agent(depth=2)\n  - {agent: Random, weight: 2}\nevaluation:\n"
    )
    config = load_config(folder / "run.yaml", {"policy_kwargs.net_arch": [8]})
    assert (config.env, config.policy, config.n_timesteps) == ("PictoRace-v0", "RoutePolicy", 10**6)
    assert config.policy_kwargs == {"net_arch": [8], "activation_fn": "ReLU"}
    assert config.env_kwargs["tiles"] == ["00", "01", "10", "*"] * 8
    assert config.opponents[0].agent == f"{folder / 'rival.py'}:Agent(depth=2)"
    assert [scheduled(config.learning_rate, done) for done in (0, 0.5, 1.2)] == [3e-4, 1.5e-4, 0]
    write_config(tmp_path, config)
    assert str(tmp_path) not in (tmp_path / "config.yaml").read_text("utf-8")
    assert load_config(tmp_path / "config.yaml") == config


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("learning_rte: 1", "line 2: unknown key 'learning_rte' .did you mean 'learning_rate'"),
        ("evaluation:\n  game: 5", "line 3: .*did you mean 'games'"),
        ("env_kwargs:\n  rounds: 1\n  player: 2", "line 4: .*did you mean 'players'"),
        ("env_kwargs:\n  rounds: 1\n  players: 2.5", "line 4: players must be"),
        ("env_kwargs: {seat: 5}", "line 2: seat must be"),
        ("policy_kwargs:\n  rank: 8", "line 3: unknown key 'rank'"),
        ("policy_kwargs: dict(net_arch=[8] * 2)", "line 2: .*never run as Python"),
        ("policy: RoutePolicy", "line 2: .*cannot play Bistrio"),
        ("n_envs: 2.5", "line 2: n_envs should be a valid integer"),
        ("n_envs: true", "line 2: n_envs: must be a number"),
        ("gamma: 1.5", "line 2: gamma should be less than or equal to 1"),
        ("learning_rate: fast", "line 2: .*lin_3e-4"),
        ("learning_rate: lin_0,001", "line 2: .*comma"),
        ("n_envs: 5\nn_steps: 13\nbatch_size: 64", "line 4: .*minibatch of one sample"),
        ("batch_size: 1", "minibatch of one sample"),
        ("n_envs: 1e6", "the limit is"),
        ("opponents:\n  - random\n  - heurstic", "line 4: .*did you mean 'heuristic'"),
        ("opponents: [{agent: random, weight: 0}]", "weight above 0"),
        ("opponents: [random]\nenv_kwargs: {opponent: random}", "cannot be set beside"),
        ("algo: dqn", "line 2: unknown algo"),
        ("device: tpu", "line 2: device should be"),
        ("policy: nowhere.py:Net", "line 2: .*there is no file"),
        ("policy_kwargs: {features_extractor_class: Net}", "line 2: .*file.py:Class"),
        ("policy_kwargs: {optimizer_class: Adan}", "line 2: .*did you mean 'Adam"),
        ("callback: heuristic", "line 2: name a callback as"),
        ("normalize: {norm_ob: true}", "line 2: .*did you mean 'norm_obs'"),
        ("policy: DicePolicy\nnormalize: {norm_obs: true}", "line 3: .*observation as it is"),
        ("env_kwargs: {observation: planes}", "line 2: .*planes"),
        ("algo: ppo\nenv_kwargs: {illegal_action: raise}", "line 3: illegal_action must be"),
        ("format: 2", "newer release"),
    ],
)
def test_a_fault_is_one_line_with_its_place(tmp_path, lines, message):
    (path := tmp_path / "bad.yaml").write_text(f"env: Bistrio\n{lines}\n")
    with pytest.raises(LudiError, match=f"^.*bad.yaml.*{message}.*$"):
        load_config(path)


def test_unknown_configs_and_overrides():
    with pytest.raises(LudiError, match="did you mean 'bistrio-quick'"):
        load_config("bistrio-quik")
    with pytest.raises(LudiError, match=r"^--set n_step: unknown key"):
        load_config("race", {"n_step": 1})


def test_one_opponent_from_the_command_line_replaces_the_drawn_ones():
    config = load_config("race-selfplay", {"env_kwargs.opponent": "random"})
    assert [*config.specs().values()] == ["random", "heuristic"]


def test_an_override_reaches_into_a_list():
    assert load_config("race", {"opponents.1.weight": 3}).opponents[1].weight == 3
    with pytest.raises(LudiError, match="opponents holds a list of 2"):
        load_config("race", {"opponents.2.weight": 3})


def test_a_policy_that_decodes_the_observation_has_only_its_rewards_normalised():
    with pytest.warns(LudiWarning, match="rewards alone"):
        options = load_config("race", {"normalize": True}).normalize
    assert (options.norm_obs, options.norm_reward) == (False, True)
