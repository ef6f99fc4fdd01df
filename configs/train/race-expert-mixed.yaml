# The value that `expert` searches on under all rules but the default ones.
algo: search
env: PictoRace-v0
env_kwargs: {players: 2}
mix:
  - {slides: 0}
  - {slides: 1, stages: 2, fixed_stages: true}
  - {slides: 6, stages: 4, tiebreak: stages}
  - {share_tiles: true}
  - {share_tiles: true, stages: 1, slides: unlimited}
  - {stages: 6}
  - {players: 3}
  - {players: 3, fixed_stages: true}
  - {players: 3, stages: 5, share_tiles: true}
  - {players: 4}
  - {players: 4, slides: 2}
  - {players: 4, slides: 4}
  - {players: 4, stages: 2, slides: 1, tiebreak: stages}
  - {players: 5, stages: 4, slides: 0}
  - {players: 6}
  - {variant: small}
  - {variant: small, stages: 5, slides: 3, share_tiles: false}
  - {variant: small, players: 3, tiebreak: stages}
  - {variant: jungle_easy}
  - {variant: jungle_easy, stages: 2, fixed_stages: true}
  - {variant: jungle_easy, players: 4, slides: 2}
  - {variant: jungle_hard}
  - {variant: jungle_hard, players: 3, slides: 4, tiebreak: stages}

n_timesteps: 1_000_000
n_positions: 12_000

evaluation: {every: 250_000, games: 200}
