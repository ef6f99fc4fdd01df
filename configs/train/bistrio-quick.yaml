# One turn of Bistrio, alone.
env: Bistrio-v0
env_kwargs: {players: 1, rounds: 1}
