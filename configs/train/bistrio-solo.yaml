# Bistrio alone, from the observation alone.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1}
policy: DicePolicy
policy_kwargs: {rank: 32}

n_timesteps: 1.5e6
n_envs: 512
n_steps: 8
batch_size: 512
n_epochs: 1
learning_rate: lin_3e-3
ent_coef: lin_0.03
vf_coef: 0.005
gae_lambda: 0.3

evaluation: {every: 500_000, games: 20_000}
