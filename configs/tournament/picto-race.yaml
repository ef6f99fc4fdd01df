# Picto Race's agents that need no network. Run: ludi tournament picto-race --out DIR
env: PictoRace-v0
agents:
  - {name: mcts, agent: mcts(simulations=100)}
  - heuristic
  - random
games: 100
seed: 0
