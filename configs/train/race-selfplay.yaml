# Two-player Picto Race against the learner's own past selves, and now and then the heuristic.
env: PictoRace-v0
env_kwargs: {players: 2}
policy: RoutePolicy

opponents:
  - {agent: heuristic, weight: 0.15}
self_play: {weight: 0.85, size: 3, every: 100_000}

n_timesteps: 1.5e6
n_envs: 512
n_steps: 16
batch_size: 512
n_epochs: 2
learning_rate: lin_2e-3
ent_coef: lin_0.02
gae_lambda: 0.7

evaluation: {every: 150_000, games: 1000}
