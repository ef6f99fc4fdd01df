# The baseline for two-player Picto Race: a plain MLP on the raw observation.
env: PictoRace-v0
env_kwargs: {players: 2, opponent: random}
policy: MlpPolicy
policy_kwargs: {net_arch: [128, 128], activation_fn: ReLU}

n_timesteps: 2e6
n_envs: 512
n_steps: 32
batch_size: 1024
n_epochs: 2
learning_rate: lin_1e-3
ent_coef: lin_0.01
gamma: 0.99
gae_lambda: 0.9

evaluation: {every: 250_000, games: 1000, opponents: [heuristic, random]}
