# Two-player Picto Race against the learner's own past selves, and now and then a baseline.
env: PictoRace-v0
env_kwargs: {players: 2}
policy: RoutePolicy

opponents:
  - {agent: heuristic, weight: 0.12}
  - {agent: random, weight: 0.08}
self_play: {weight: 0.8, size: 3, every: 100_000}

n_timesteps: 1.8e6
n_envs: 512
n_steps: 16
batch_size: 512
n_epochs: 2
learning_rate: lin_2e-3
ent_coef: lin_0.02
gamma: 0.99
gae_lambda: 0.7

evaluation: {every: 200_000, games: 1000, opponents: [heuristic]}
