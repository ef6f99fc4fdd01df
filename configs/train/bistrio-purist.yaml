# Bistrio under the purist run rule, alone, given the odds of each reroll.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 5, runs: purist}
policy: OddsPolicy

n_timesteps: 250_000
n_envs: 512
n_steps: 4
batch_size: 512
n_epochs: 1
learning_rate: lin_3e-3
ent_coef: lin_0.04
vf_coef: 0.005
gae_lambda: 0.3

evaluation: {every: 250_000, games: 200}
