# Bistrio alone, from the observation alone.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1}
policy: DicePolicy
policy_kwargs: {rank: 32}

n_timesteps: 12e6
n_envs: 1024
n_steps: 8
batch_size: 2048
n_epochs: 1
learning_rate: lin_3e-3
# With much less, it learns to bank before it has found the good rerolls, and stays there.
ent_coef: lin_0.1
# Returns are points, so the critic's loss is large.
vf_coef: 0.005
gae_lambda: 0.1

evaluation: {every: 1e6, games: 10_000}
checkpoint_every: 500_000
