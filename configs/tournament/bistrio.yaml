# Bistrio's agents that need no network. Run: ludi tournament bistrio --out DIR
env: Bistrio-v0
agents:
  - optimal
  - expected_points
  - heuristic
  - random
games: 4000
seed: 0
