# Two-player Picto Race from the graph of landings alone: it is given no route.
env: PictoRace-v0
env_kwargs: {players: 2, observation: graph}
policy: GraphPolicy

# Games against `random` teach it to mend its own route when nobody is racing it.
opponents:
  - {agent: heuristic, weight: 0.88}
  - {agent: random, weight: 0.12}

n_timesteps: 1.3e6
n_envs: 256
n_steps: 8
batch_size: 256
n_epochs: 1
learning_rate: lin_3.5e-3
ent_coef: lin_0.03
gamma: 0.97
gae_lambda: 0.7

evaluation: {every: 100_000, games: 300, opponents: [heuristic]}
checkpoint_every: 200_000
