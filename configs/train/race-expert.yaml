# The value that `expert` searches on in the two-player standard race.
algo: search
env: PictoRace-v0
env_kwargs: {players: 2}

n_timesteps: 600_000

evaluation: {every: 100_000, games: 200}
