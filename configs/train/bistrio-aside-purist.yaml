# `bistrio-aside` under the purist run rule.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1, variant: set_aside, runs: purist}
policy: KeepPolicy
policy_kwargs: {rank: 64}

n_timesteps: 2e6
n_envs: 512
n_steps: 4
batch_size: 512
n_epochs: 1
learning_rate: lin_1e-2
ent_coef: lin_0.1
vf_coef: 0.05
gae_lambda: 0.1

evaluation: {every: 1e6, games: 1000}
checkpoint_every: 500_000
