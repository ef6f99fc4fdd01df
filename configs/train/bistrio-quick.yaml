# One turn of Bistrio, alone: a first run, in well under a minute.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1}
policy: DicePolicy

n_timesteps: 400_000
n_envs: 512
n_steps: 8
batch_size: 512
n_epochs: 1
learning_rate: lin_4e-3
ent_coef: lin_0.1
vf_coef: 0.005
gae_lambda: 0.3

evaluation: {every: 100_000, games: 2000}
