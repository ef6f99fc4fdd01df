# The baseline for Bistrio alone: a plain MLP on the raw observation.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1}
policy: MlpPolicy
policy_kwargs: {net_arch: [128, 128], activation_fn: ReLU}

n_timesteps: 2e6
n_envs: 512
n_steps: 16
batch_size: 1024
n_epochs: 2
learning_rate: lin_1e-3
ent_coef: lin_0.05
vf_coef: 0.005
gae_lambda: 0.5

evaluation: {every: 250_000, games: 4000}
