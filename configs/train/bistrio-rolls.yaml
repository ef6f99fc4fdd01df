# `four_rolls`, alone, given the odds of each reroll. The odds follow the run rule, so one model
# plays under both.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 8, variant: four_rolls}
policy: OddsPolicy

n_timesteps: 500_000
n_envs: 512
n_steps: 4
batch_size: 512
n_epochs: 1
learning_rate: lin_3e-3
ent_coef: lin_0.04
vf_coef: 0.005
gae_lambda: 0.3

evaluation: {every: 500_000, games: 200}
