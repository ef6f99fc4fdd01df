# Two-player Picto Race, given the routes that each action leaves.
env: PictoRace-v0
env_kwargs: {players: 2, opponent: heuristic}
policy: RoutePolicy

n_timesteps: 600_000
n_envs: 256
n_steps: 16
batch_size: 256
n_epochs: 2
learning_rate: lin_2e-3
ent_coef: lin_0.01
gae_lambda: 0.7

evaluation: {every: 100_000, games: 1000}
