# Two-player Picto Race from the planes alone, against random play: the baseline on the board.
env: PictoRace-v0
env_kwargs: {players: 2, opponent: random, observation: planes}
policy: CnnPolicy

n_timesteps: 800_000
n_envs: 256
n_steps: 16
batch_size: 256
n_epochs: 1
learning_rate: lin_3e-3
# Constant, because the trained agent draws its moves.
ent_coef: 0.02
gamma: 0.95
gae_lambda: 0.8

evaluation: {every: 100_000, games: 200}
checkpoint_every: 200_000
