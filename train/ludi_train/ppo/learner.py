"""PPO with its games, opponents and callbacks, advanced one update at a time."""

import contextlib
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger

from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.networks.loading import find_model
from ludi_agents.networks.model import Model, copy_weights
from ludi_agents.networks.normalization import Normalization
from ludi_agents.networks.user_classes import UserCode
from ludi_agents.user_code.generators import global_generators_kept
from ludi_envs.agent import Agent
from ludi_envs.errors import LudiError, LudiWarning
from ludi_train.config import warn
from ludi_train.learner import Learner, as_tensors, optimiser_state, restore_optimiser
from ludi_train.log import EventFile
from ludi_train.ppo import building, checks, sb3_adapter
from ludi_train.ppo.callbacks import Callbacks, Figures
from ludi_train.ppo.config import PpoConfig
from ludi_train.ppo.games import TrainingGames, normalized, wrapped
from ludi_train.ppo.steering import Steering
from ludi_train.run_folder import Groups, Row


class PpoLearner(Learner):
    config: PpoConfig

    def __init__(self, config: PpoConfig) -> None:
        super().__init__(config)
        checks.check_rollout_memory(config)
        self._code = UserCode(config.policy, config.policy_kwargs)
        self._blamed: Any = self._code.blamed
        with self.seeded():
            self._code.load()  # only a first import draws from the generators, so it comes apart
            self.games = TrainingGames(config, self.game)
            self.league = self.games.league
            self._callbacks = Callbacks(config.callback)
            self._wrapped = wrapped(self.games, config)
        env = normalized(self._wrapped, config)
        self._normalizer: Any = env if config.normalize else None
        with self.seeded() as seed, self._blamed():
            self._seed_spaces(seed)
            self.ppo = building.make_ppo(config, self.game, self._code, env)
            building.speed_up(self.ppo, config)
            if self.ppo.device.type == "cpu":
                checks.check_network_memory(config, self.model())
        self._figures = Figures()
        self.ppo.set_logger(Logger(None, [self._figures]))
        self._steering = Steering(self.ppo, self.games, config)
        self._has_started = False

    @property
    def finished(self) -> bool:
        return super().finished or bool(self._callbacks.stopping)

    def add_callback(self, callback: Any) -> None:
        self._callbacks.add(callback)
        self._blamed = contextlib.nullcontext  # its errors are the caller's, as Optuna's pruning is

    def log_to(self, events: EventFile) -> None:
        self._figures.open(events)
        self.ppo.logger.dir = events.get_logdir()

    def begin(self) -> None:
        if self.config.init_from:
            self._start_from(self.config.init_from)
        self._freeze_if_due()
        with self.seeded(), self._blamed():
            if self._code:  # in an evaluation, a fault would show only as forfeits
                checks.check_policy(self.model())
            if self._code and not self.config.init_from:
                checks.check_extractor(self.ppo.policy)
            if self.config.vec_env_wrapper:  # to refuse a bad one before anything is written
                self._wrapped.reset()
                self.games.seed(self.config.seed)

    def end(self) -> None:
        if self._has_started:
            with self.seeded(), self._blamed():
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

    def update(self) -> Row:
        started = time.perf_counter()
        self.updates += 1
        with self.seeded() as seed, self._blamed(), self._divergence_explained():
            self._seed_spaces(seed)
            if self.league:
                self.league.reseed(seed)
            elif self.updates > 1 and "opponent" in self.config.env_kwargs:
                self.games.batch.reseed_opponents()
            recorded = self._play()
            self.ppo.train()
        self._freeze_if_due()
        seconds = time.perf_counter() - started
        return {
            **recorded,
            **self._figures.take_numbers(self.ppo.logger),
            **self.games.take_figures(seconds),
            "train/ent_coef": float(self.ppo.ent_coef),
            "time/fps": self.config.rollout_size / seconds,
        }

    def state(self) -> Groups:
        ppo, games = self.ppo, self.games
        latest = [[episode["r"], episode["l"]] for episode in ppo.ep_info_buffer or []]
        logged = ppo.logger.name_to_value
        groups: Groups = {
            "epochs": {"": sb3_adapter.epochs_done(ppo)},
            "games": games.save(),
            "episodes": {"returns": games.episode_returns, "lengths": games.episode_lengths},
            "callbacks": {"settings": self._steering.state(), "episodes": np.array(latest, float)},
            "logged": {name: logged[name] for name in logged if name.startswith("train/")},
            **optimiser_state(ppo.policy.optimizer),
        }
        pool = enumerate(self.league.frozen if self.league else [])
        for name, model in [("policy", self.model()), *((f"pool{n}", m) for n, m in pool)]:
            groups[name] = model.weights
            groups[f"normalized-{name}"] = model.normalization.arrays if model.normalization else {}
        if self._normalizer:
            groups["episodes"]["discounted"] = self._normalizer.returns
        return groups

    def restore(self, groups: Groups) -> None:
        ppo, games = self.ppo, self.games

        def model(group: str) -> Model:
            options, weights = self.config.normalize, as_tensors(groups[group])
            statistics = Normalization(options, groups[f"normalized-{group}"]) if options else None
            return replace(self.model(), weights=weights, normalization=statistics)

        latest = model("policy")
        ppo.policy.load_state_dict(latest.weights)
        restore_optimiser(ppo.policy.optimizer, groups)
        for place in range(self.config.self_play.size):
            if self.league and f"pool{place}" in groups:
                self.league.freeze(model(f"pool{place}"), place)
        if "callbacks" in groups:  # what they may have set, or may read. From format version 3
            self._steering.restore(groups["callbacks"]["settings"])
            sb3_adapter.set_latest_episodes(ppo, groups["callbacks"]["episodes"])
        for name, value in groups.get("logged", {}).items():
            ppo.logger.record(name, value[()])
        games.saved_games, episodes = groups["games"], groups["episodes"]
        with self.seeded(), self._blamed():
            observations = self._wrapped.reset()  # which shows the wrappers the restored games
        games.episode_returns, games.episode_lengths = episodes["returns"], episodes["lengths"]
        if latest.normalization:
            latest.normalization.load_into(self._normalizer)
            self._normalizer.returns = episodes["discounted"]
            self._normalizer.old_obs = observations
            observations = self._normalizer.normalize_obs(observations)
        sb3_adapter.go_on_from(ppo, observations, self.steps, int(groups["epochs"][""]))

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
        left = model.load_into(self.ppo.policy)
        count = len(self.ppo.policy.state_dict())
        if len(left) == count:
            raise LudiError(f"none of the weights of init_from {spec} fits this run's policy")
        if left:
            warn(f"init_from {spec} has nothing that fits {', '.join(left)}, which start untrained")
        was_normalized = bool(model.normalization and model.normalization.options.norm_obs)
        if was_normalized != bool(config.normalize and config.normalize.norm_obs):
            warn(f"of init_from {spec} and this run, only one has its observations normalised")
        if model.normalization and self._normalizer:
            model.normalization.load_into(self._normalizer)

    def _seed_spaces(self, seed: int) -> None:
        """Make a user's `space.sample()` repeatable."""
        self.games.observation_space.seed(seed)
        self.games.action_space.seed(seed)

    def _play(self) -> Row:
        """Collect a rollout, and return the numbers that the callbacks recorded."""
        config, ppo = self.config, self.ppo
        self._steering.before_rollout((self.updates - 1) / config.updates)
        if not self._has_started:
            with global_generators_kept():  # a resumed run comes here at another update
                sb3_adapter.start(ppo, config.updates * config.rollout_size, self._callbacks)
            self._steering.resume()
            self._has_started = True
        with contextlib.ExitStack() as stack:
            if config.algo == "ppo":  # the warning is that the mask was left out
                stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", "game after game", LudiWarning)
            ppo.collect_rollouts(ppo.env, self._callbacks, ppo.rollout_buffer, config.n_steps)
        self._steering.after_rollout(sb3_adapter.note_progress(ppo))
        recorded = self._figures.take_numbers(ppo.logger)
        ppo.dump_logs(self.updates)  # as `learn` does here, for a callback's own output formats
        self._figures.take_numbers(ppo.logger)  # the run logs its own in place of these
        return recorded

    @contextlib.contextmanager
    def _divergence_explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # torch's distributions refuse NaN
            if "Expected parameter logits" in str(error):
                raise self.diverged() from None
            raise
        if not all(weights.isfinite().all() for weights in self.ppo.policy.parameters()):
            raise self.diverged()

    def _freeze_if_due(self) -> None:
        every = max(self.config.self_play.every, self.config.rollout_size)
        if self.league and self.config.self_play.weight and self.is_due(every):
            self.league.freeze(self.model(), self.steps // every)
