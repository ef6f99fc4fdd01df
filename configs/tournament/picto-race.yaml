# Picto Race's agents that need no network, two to a table. Run: ludi tournament picto-race --out DIR
env: PictoRace-v0
agents:
  - heuristic
  - random
games: 1000
seed: 0
