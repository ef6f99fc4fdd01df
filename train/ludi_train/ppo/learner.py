"""PPO with its games, opponents and callbacks, advanced one update at a time."""

import contextlib
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor

from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.networks.loading import find_model
from ludi_agents.networks.model import Model, Weights, copy_weights
from ludi_agents.networks.normalization import Normalization
from ludi_agents.networks.user_classes import UserCode
from ludi_agents.user_code.generators import global_generators_kept
from ludi_envs.agent import Agent
from ludi_envs.errors import LudiError, LudiWarning
from ludi_envs.io.tensors import Arrays
from ludi_train.config import DivergedError, scheduled, warn
from ludi_train.learner import Learner, grouped
from ludi_train.ppo import building, checks, sb3_adapter
from ludi_train.ppo.callbacks import Callbacks, Figures
from ludi_train.ppo.config import PpoConfig


class PpoLearner(Learner):
    config: PpoConfig

    def __init__(self, config: PpoConfig) -> None:
        super().__init__(config)
        checks.check_rollout_memory(config)
        self._code = UserCode(config.policy, config.policy_kwargs)
        with self.seeded():
            self._code.load()  # only a first import draws from the generators, so it comes apart
            self.games, self.league = building.seat_opponents(config, self.game)
            self._callbacks, self._figures = Callbacks(config.callback), Figures()
        self._timer = _Timer(self.games)
        self._monitor = VecMonitor(self._timer, info_keywords=("illegal_action",))
        env = building.normalized(self._monitor, config)
        self._normalizer: Any = env if config.normalize else None
        self._blamed: Any = self._code.blamed
        with self.seeded(), self._blamed():
            self.ppo = building.make_ppo(
                config, self.game, self._code, env, stats_window_size=config.rollout_size
            )
            if self.ppo.device.type == "cpu":
                checks.check_network_memory(config, self.model())
        self.ppo.set_logger(Logger(None, [self._figures]))
        self._is_set_up = False

    @property
    def finished(self) -> bool:
        return super().finished or bool(self._callbacks.stopping)

    def add_callback(self, callback: Any) -> None:
        self._callbacks.add(callback)
        self._blamed = contextlib.nullcontext  # its errors are the caller's, as Optuna's pruning is

    def begin(self) -> None:
        if self.config.init_from:
            self._start_from(self.config.init_from)
        if self._code:  # in an evaluation, a fault would show only as forfeits
            with self._blamed():
                checks.check_policy(self.model())
        self._freeze_if_due()

    def end(self) -> None:
        if self._is_set_up:
            with self._blamed():
                self._callbacks.on_training_end()

    def model(self) -> Model:
        config, weights = self.config, copy_weights(self.ppo.policy)
        options = config.normalize
        statistics = Normalization.of(self._normalizer, options) if options else None
        described = self.game, config.policy, config.policy_kwargs, weights, config.observation
        return Model(*described, code=self._code, normalization=statistics)

    def agent(self) -> Agent:
        return self.model().agent(self.game)

    def save_model(self, folder: Path) -> None:
        self.model().save(folder)

    def update(self) -> dict[str, float]:
        config, ppo, started = self.config, self.ppo, time.perf_counter()
        self._follow_schedules()
        self._timer.seconds = 0.0
        self.updates += 1
        with self.seeded() as seed, self._blamed():
            if self.league:
                self.league.reseed(seed)
                self.league.seconds = 0.0
            elif self.updates > 1 and "opponent" in config.env_kwargs:
                self.games.reseed_opponents()
            try:
                self._play_and_learn()
                diverged = not all(weights.isfinite().all() for weights in ppo.policy.parameters())
            except ValueError as error:  # torch's distributions refuse NaN in mid-update
                diverged = "Expected parameter logits" in str(error)
                if not diverged:
                    raise
        if diverged:
            raise DivergedError(f"training diverged by step {self.steps:,}: lower learning_rate")
        self._freeze_if_due()
        ppo.logger.dump()
        recorded, self._figures.recorded = self._figures.recorded, {}
        seconds = time.perf_counter() - started
        in_league = self.league.seconds if self.league else 0.0
        return {
            **self._episode_figures(),
            **recorded,
            "train/ent_coef": float(ppo.ent_coef),
            "time/fps": config.rollout_size / seconds,
            "time/env_share": (self._timer.seconds - in_league) / seconds,
            "time/opponents_share": in_league / seconds,
        }

    def state(self) -> Arrays:
        optimiser, monitor = self.ppo.policy.optimizer.state_dict()["state"], self._monitor
        groups: dict[str, Any] = {
            "games": self.games.save(),
            "episodes": {"returns": monitor.episode_returns, "lengths": monitor.episode_lengths},
            **{f"optimiser{number}": state for number, state in optimiser.items()},
        }
        pool = enumerate(self.league.frozen if self.league else [])
        for name, model in [("policy", self.model()), *((f"pool{n}", m) for n, m in pool)]:
            groups[name] = model.weights
            groups[f"normalized-{name}"] = model.normalization.arrays if model.normalization else {}
        if self._normalizer:
            groups["episodes"]["discounted"] = self._normalizer.returns
        return {"epochs": np.array(sb3_adapter.epochs_done(self.ppo))} | {
            f"{group}/{name}": value.cpu().numpy() if torch.is_tensor(value) else np.asarray(value)
            for group, values in groups.items()
            for name, value in values.items()
            if value is not None
        }

    def restore(self, arrays: Arrays) -> None:
        groups = grouped(arrays)

        def numbered(prefix: str) -> list[int]:
            return sorted(
                int(name.removeprefix(prefix)) for name in groups if name.startswith(prefix)
            )

        def tensors(group: str) -> Weights:
            return {name: torch.as_tensor(array) for name, array in groups[group].items()}

        def model(group: str) -> Model:
            options = self.config.normalize
            statistics = Normalization(options, groups[f"normalized-{group}"]) if options else None
            return replace(self.model(), weights=tensors(group), normalization=statistics)

        optimiser, episodes = self.ppo.policy.optimizer, groups["episodes"]
        self.ppo.policy.load_state_dict(tensors("policy"))
        states = {number: tensors(f"optimiser{number}") for number in numbered("optimiser")}
        optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
        if self.league:
            for place in numbered("pool"):
                self.league.freeze(model(f"pool{place}"), place)
        observations = self.games.restore(groups["games"])
        self._monitor.episode_returns = episodes["returns"]
        self._monitor.episode_lengths = episodes["lengths"]
        if statistics := model("policy").normalization:
            statistics.load_into(self._normalizer)
            self._normalizer.returns = episodes["discounted"]
            self._normalizer.old_obs = observations
            observations = self._normalizer.normalize_obs(observations)
        sb3_adapter.go_on_from(self.ppo, observations, self.steps, int(arrays["epochs"]))

    def _start_from(self, spec: str) -> None:
        config, model = self.config, find_model(spec, self.game)
        are_shipped = not is_class_spec(model.policy) and not is_class_spec(config.policy)
        for what, theirs, ours in (
            ("game", model.game.id, self.game.id),
            ("observation", model.observation, config.observation),
            ("policy", model.policy, config.policy if are_shipped else model.policy),
        ):
            if theirs != ours:
                raise LudiError(
                    f"init_from {spec} has the {what} {theirs}, and this run has {ours}"
                )
        left, count = model.load_into(self.ppo.policy), len(self.ppo.policy.state_dict())
        if len(left) == count:
            raise LudiError(f"none of the weights of init_from {spec} fits this run's policy")
        if left:
            warn(f"init_from {spec} has nothing that fits {', '.join(left)}, which start untrained")
        was_normalized = bool(model.normalization and model.normalization.options.norm_obs)
        if was_normalized != bool(config.normalize and config.normalize.norm_obs):
            warn(f"of init_from {spec} and this run, only one has its observations normalised")
        if model.normalization and self._normalizer:
            model.normalization.load_into(self._normalizer)

    def _follow_schedules(self) -> None:
        """Constants are left alone, so that a callback may steer them."""
        for key in building.SCHEDULED_KEYS:
            if isinstance(schedule := getattr(self.config, key), str):
                value = scheduled(schedule, self.updates / self.config.updates)
                name = "lr_schedule" if key == "learning_rate" else key
                setattr(self.ppo, name, value if key == "ent_coef" else FloatSchedule(value))

    def _play_and_learn(self) -> None:
        if not self._is_set_up:
            total = self.config.updates * self.config.rollout_size
            sb3_adapter.set_up(self.ppo, total, self._callbacks)
            with global_generators_kept():  # a resumed run comes here at another update
                self._callbacks.on_training_start({"self": self.ppo, "total_timesteps": total}, {})
            self._is_set_up = True
        if self.config.algo == "ppo":
            with warnings.catch_warnings():  # the warning is that the mask was left out
                warnings.filterwarnings("ignore", "game after game", LudiWarning)
                sb3_adapter.update(self.ppo, self._callbacks)
        else:
            sb3_adapter.update(self.ppo, self._callbacks)

    def _freeze_if_due(self) -> None:
        every = max(self.config.self_play.every, self.config.rollout_size)
        if self.league and self.config.self_play.weight and self.is_due(every):
            self.league.freeze(self.model(), self.steps // every)

    def _episode_figures(self) -> dict[str, float]:
        episodes = self.ppo.ep_info_buffer
        if not episodes:
            return {}
        returns, lengths, forfeits = np.transpose(
            [(e["r"], e["l"], e["illegal_action"]) for e in episodes]
        )
        episodes.clear()
        figures = {"rollout/ep_rew_mean": returns.mean(), "rollout/ep_len_mean": lengths.mean()}
        if self.game.players > 1:
            figures["rollout/win_rate"] = np.mean(returns == 1)
        if self.config.algo == "ppo":
            figures["rollout/forfeit_rate"] = forfeits.mean()
        return {name: float(value) for name, value in figures.items()}


class _Timer(VecEnvWrapper):
    """Counts the time spent in the games, opponents included."""

    seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        started = time.perf_counter()
        stepped = self.venv.step_wait()
        self.seconds += time.perf_counter() - started
        return stepped
