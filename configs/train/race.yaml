# Two-player Picto Race, given the routes that each action leaves.
env: PictoRace-v0
env_kwargs: {players: 2}
policy: RoutePolicy

# Against the heuristic alone, it never learns to mend its own route when nobody is racing it.
opponents:
  - {agent: heuristic, weight: 0.6}
  - {agent: random, weight: 0.4}

n_timesteps: 600_000
n_envs: 256
n_steps: 16
batch_size: 256
n_epochs: 2
learning_rate: lin_2e-3
ent_coef: lin_0.01
# Undiscounted, a sure win is worth the same however late, and the greedy policy can dawdle.
gamma: 0.98
gae_lambda: 0.7

evaluation: {every: 100_000, games: 1000, opponents: [heuristic]}
