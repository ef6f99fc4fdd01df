# Two-player Bistrio over five rounds, given the odds of each reroll.
env: Bistrio-v0
env_kwargs: {players: 2, rounds: 5, opponent: heuristic}
policy: OddsPolicy

n_timesteps: 2e6
n_envs: 512
n_steps: 16
batch_size: 1024
n_epochs: 2
learning_rate: lin_3e-3
ent_coef: lin_0.04
gae_lambda: 0.3

evaluation: {every: 250_000, games: 2000}
