"""What a run says of itself, and the keys for the usual experiments."""

import shlex
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from ludi_arena import evaluate
from ludi_cli.main import app
from ludi_envs import LudiError, LudiWarning
from ludi_envs.configs import shipped_configs
from ludi_train import cautions, load_ppo
from ludi_train.config import load_config
from ludi_train.ppo.learner import PpoLearner
from ludi_train.run_folder import SCORE, STEPS, read_progress
from runs import TINY, StopAt, figures, run, weights

pytestmark = pytest.mark.usefixtures("cautioned")

DICE = {**TINY, "env": "Bistrio", "env_kwargs": {"rounds": 1}, "policy": "DicePolicy"}
OUTCOMES = "win_rate", "draw_rate", "loss_rate"
WRAPPERS = """\
import numpy as np
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.vec_env import VecEnvWrapper


class Same(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


class Bonus(Same):
    def __init__(self, venv, size):
        super().__init__(venv)
        self.size = size

    def reset(self):
        self.before = self.venv.reset()
        return self.before

    def step_wait(self):
        seen, rewards, dones, infos = self.venv.step_wait()
        rewards += self.size * (1 + self.before.sum(axis=1) + np.random.random(len(seen)))
        self.before = seen
        return seen, rewards, dones, infos


class Banks(Same):
    def step_async(self, actions):
        self.venv.step_async(0 * actions)


class Negated(Same):
    def reset(self):
        return -self.venv.reset()


class NegatedLater(Same):
    def step_wait(self):
        seen, *others = self.venv.step_wait()
        seen *= -1
        return seen, *others


class Narrow(Same):
    def __init__(self, venv):
        super().__init__(venv, Box(0, 1, (2,)))


class Choice(Same):
    def __init__(self, venv):
        super().__init__(venv, action_space=Discrete(2))
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wrappers.py").write_text(WRAPPERS)


def warnings_of(call, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as said:
        call(*arguments, **options)
    return [str(each.message) for each in said]


def test_deals_snapshots_and_a_wrapper_resume_exactly_in_self_play():
    config = DICE | {"n_timesteps": 320, "snapshot_every": 100, "normalize": {"norm_obs": False}}
    config |= {"self_play": {"weight": 1, "every": 64}, "env_kwargs": {"rounds": 2, "deals": 3}}
    config |= {"vec_env_wrapper": "wrappers.py:Bonus(size=0.1)"}
    whole, broken = run(config, "whole"), run(config, "broken", callback=StopAt(100))
    run(broken / "config.yaml", broken, resume=True)
    for folder in (whole, broken):
        names = sorted(int(path.name) for path in (folder / "snapshots").iterdir())
        assert names == [0, 128, 256, 320]
    snapshots = [[weights(f / "snapshots" / str(n)) for n in names] for f in (whole, broken)]
    assert snapshots[0] == snapshots[1]
    assert len(set(snapshots[0])) == 4
    assert snapshots[0][-1] == weights(whole)
    assert figures(broken)[-1] == figures(whole)[-1]
    assert load_ppo(whole / "snapshots" / "128").env.size == 0.1
    Path("wrappers.py").write_text(WRAPPERS + "EDITED = 1\n")
    with pytest.raises(LudiError, match=r"wrappers\.py has changed"):
        run(config, whole, {"n_timesteps": 384}, resume=True)


def test_a_run_on_numbered_deals_plays_only_those_and_is_scored_on_others():
    rules, deals, openings = {"players": 1, "rounds": 1}, {"deals": 2, "first_deal": 5}, set()

    def note(locals_, globals_):
        openings.update(row.tobytes() for row in locals_["new_obs"][locals_["dones"]])
        return True

    config = DICE | {"env_kwargs": rules | deals, "evaluation": {"games": 20, "regret": False}}
    last = read_progress(run(config, callback=note))[-1]
    assert len(openings) == 2
    for column, keywords in ((SCORE, {}), ("eval/seen/mean_reward", deals)):
        result = evaluate("Bistrio", "run", 20, 1_000_003, regret=False, **rules, **keywords)
        assert last[column] == result["mean"]
    assert last["eval/seen/alone/mean"] != last[SCORE]


def test_wrappers_change_what_is_learned_but_not_what_is_logged():
    plain = run(DICE, "plain")
    shaped = run(DICE | {"vec_env_wrapper": {"wrappers.Bonus": {"size": 9}}}, "shaped")
    first, second = (read_progress(folder)[1] for folder in (plain, shaped))
    assert first["rollout/ep_rew_mean"] == second["rollout/ep_rew_mean"]
    assert second["train/value_loss"] > 100 * first["train/value_loss"]
    banking = run(DICE | {"vec_env_wrapper": ["wrappers.py:Banks", "wrappers.py:Same"]})
    assert read_progress(banking)[1]["rollout/ep_len_mean"] == 1 < first["rollout/ep_len_mean"]


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("Negated", "observations"),
        ("NegatedLater", "observations"),
        ("Narrow", "observations"),
        ("Choice", "action space"),
    ],
)
def test_a_wrapper_that_the_model_would_need_is_refused(name, changed):
    with pytest.raises(LudiError, match=f"{name} changes the {changed}"):
        run(DICE | {"vec_env_wrapper": f"wrappers.py:{name}"})
    assert Path("run").exists() == (name == "NegatedLater")


def test_outcomes_are_logged_as_they_were_played():
    returns = []

    def note(locals_, globals_):
        returns.extend(locals_["rewards"][locals_["dones"]])
        return True

    config = DICE | {"env_kwargs": {"rounds": 1, "players": 4}, "n_steps": 64, "n_timesteps": 1}
    last = read_progress(run(config | {"evaluation": {"games": 40}}, callback=note))[-1]
    won, lost = np.isclose(returns, 1).mean(), np.isclose(returns, -1 / 3).mean()
    assert 0 < won < won + lost < 1
    logged = [last[f"rollout/{name}"] for name in OUTCOMES]
    assert logged == pytest.approx([won, 1 - won - lost, lost])
    result = evaluate("Bistrio", "run", 40, 1_000_003, regret=False, rounds=1, players=4)
    counts = [result[name] / 40 for name in ("wins", "draws", "losses")]
    assert [last[f"eval/vs_random/{name}"] for name in OUTCOMES] == counts


@pytest.mark.slow
def test_a_long_name_does_not_squeeze_a_curve(curves):
    opponent = Path("a_folder_with_a_long_name_" * 6, "agent.py")
    opponent.parent.mkdir()
    opponent.write_text("def act(observation, action_mask): return action_mask.argmax()")
    evaluation = {"games": 4, "every": 64, "regret": False}
    with mock.patch("ludi_train.curves._save") as save:
        run(DICE | {"opponents": ["heuristic", str(opponent)], "evaluation": evaluation})
    figure = save.call_args.args[0]
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().width > 0.8
    assert figure.get_tightbbox().width <= figure.get_figwidth()


@pytest.mark.slow
def test_a_run_names_its_opponents_keeps_its_curve_and_gives_a_next_command(capsys, curves):
    pictures = set()

    def look(locals_, globals_):
        pictures.update(path.read_bytes() for path in Path("my run").glob("curve.png"))
        return True

    evaluation = {"games": 4, "every": 64, "regret": False, "opponents": ["heuristic", "random"]}
    run(DICE | {"n_timesteps": 192, "evaluation": evaluation}, "my run", callback=look, shown=True)
    assert len(pictures | {Path("my run/curve.png").read_bytes()}) == 3
    printed = capsys.readouterr()
    assert printed.err.count("against heuristic") == printed.err.count("against random") == 4
    *scores, command = printed.out.splitlines()
    rows = read_progress(Path("my run"))
    expected = {"first": rows[0], "best": max(rows, key=lambda row: row[SCORE]), "last": rows[-1]}
    for line, (name, row) in zip(scores, expected.items(), strict=True):
        assert line.startswith(name)
        assert f"score {row[SCORE]:.3f}" in line
        assert f"{row['eval/vs_random/draw_rate']:.0%} draws" in line
    words = shlex.split(command.removeprefix("next: ludi "))
    assert words[2:] == [
        str(Path("my run/best")),
        "--set",
        "rounds=1",
        "--set",
        "opponent=heuristic",
    ]
    app([*words, "--games", "2", "--no-regret"], standalone_mode=False)
    assert "heuristic" in capsys.readouterr().out


def test_the_default_policy_is_pointed_out_once():
    config = {
        **TINY,
        "env": "PictoRace",
        "env_kwargs": {"max_turns": 50},
        "evaluation": {"games": 0},
    }
    (said,) = warnings_of(run, config)
    assert "RoutePolicy does far better" in said
    assert not warnings_of(run, config, resume=True)
    assert not warnings_of(run, config | {"policy": "MlpPolicy"}, "named")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rate": "lin_3e4"}, "learning_rate is 30000: is a minus missing"),
        ({"ent_coef": 1e2}, "ent_coef is 100"),
        ({"policy_kwargs.optimizer_kwargs": {"eps": 1e5}}, "optimizer_kwargs.eps is 100000"),
        ({"n_timesteps": 100_000}, "self_play.every is 100,000"),
        ({"env_kwargs.opponent": "mcts"}, "against mcts, but its score.* is against heuristic"),
        ({"env_kwargs.players": 1}, "one player"),
    ],
)
def test_settings_that_mislead_are_named(changes, message):
    with pytest.warns(LudiWarning, match=message) as said:
        cautions.of_settings(load_config("race-selfplay", changes))
    assert len(said) == 1


@pytest.mark.parametrize("name", shipped_configs("train"))
def test_no_shipped_config_earns_a_warning(name):
    assert not warnings_of(cautions.of_settings, load_config(name))


@pytest.mark.parametrize(
    ("last", "margin", "drawn", "message"),
    [
        (0.1, 0.1, 0, "ended at 0.100, far below its best score of 0.600 at step 64"),
        (0.1, 0.4, 0, None),
        (0.55, 0.01, 0.5, None),
        (0.6, 0.1, 0.97, "97% of the last evaluation's games against random were draws"),
    ],
)
def test_results_that_mislead_are_named(last, margin, drawn, message):
    def row(steps, score):
        own = {"mean": score, "low": score - margin, "high": score + margin, "draw_rate": drawn}
        return {STEPS: steps, SCORE: score} | {f"eval/vs_random/{k}": v for k, v in own.items()}

    rows = [row(0, 0), row(64, 0.6), row(128, last)]
    said = warnings_of(cautions.of_results, Path("run"), load_config(DICE), rows)
    assert [message in each for each in said] == ([True] if message else [])


def test_training_games_that_stay_drawn_are_named():
    rows = [{STEPS: steps, "rollout/draw_rate": 0.95} for steps in range(10)]
    (said,) = warnings_of(cautions.of_results, Path("run"), load_config(DICE), rows)
    assert "95% of the last training games" in said
    assert not warnings_of(cautions.of_results, Path("run"), load_config(DICE), rows[:3])


def test_a_collapse_is_reported_by_the_run():
    config = DICE | {"env_kwargs": {"players": 1, "rounds": 1}, "init_from": "pretrained"}
    config |= {"learning_rate": 0.5, "evaluation": {"games": 200, "regret": False}}
    (said,) = warnings_of(run, config)
    assert "far below its best" in said


def test_the_callers_cuda_generators_are_seeded_and_put_back():
    learner, states = PpoLearner(load_config(DICE | {"device": "auto"})), ["a", "b"]

    def seed_all(seed):
        states[:] = seed, seed

    with mock.patch.multiple(
        torch.cuda,
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: 2,
        manual_seed_all=seed_all,
        get_rng_state=states.__getitem__,
        set_rng_state=lambda state, device: states.__setitem__(device, state),
        get_rng_state_all=states.copy,
        set_rng_state_all=lambda kept: states.__setitem__(slice(None), kept),
    ):
        with learner.seeded() as seed:
            assert states == [seed, seed]
        assert states == ["a", "b"]


def test_a_shipped_config_is_printed_as_written(capsysbinary):
    def listed(*words):
        app(["list", *words], standalone_mode=False)
        return capsysbinary.readouterr().out

    training, tournaments = shipped_configs("train"), shipped_configs("tournament")
    assert listed("configs", "bistrio") == training["bistrio"].read_bytes()
    assert listed("configs", "tournament/bistrio") == tournaments["bistrio"].read_bytes()
    assert listed("configs", "Picto-Race.yaml") == tournaments["picto-race"].read_bytes()
    assert set(listed("configs").decode().split()) >= training.keys()
    with pytest.raises(LudiError, match="did you mean 'race-quick'"):
        listed("configs", "race-quik")
    with pytest.raises(LudiError, match="only configs takes a name"):
        listed("agents", "random")
