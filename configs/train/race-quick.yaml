# Two-player Picto Race: a first run, in about a minute.
env: PictoRace-v0
env_kwargs: {players: 2}
policy: RoutePolicy

opponents:
  - {agent: heuristic, weight: 0.6}
  - {agent: random, weight: 0.4}

n_timesteps: 200_000
n_envs: 256
n_steps: 16
batch_size: 256
n_epochs: 2
learning_rate: lin_2e-3
ent_coef: lin_0.01
gamma: 0.98
gae_lambda: 0.7

evaluation: {every: 100_000, games: 200}
