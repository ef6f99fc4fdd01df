# The value that `expert` searches on under all rules but the default ones.
algo: search
env: PictoRace-v0
env_kwargs: {players: 2}
mix:
  - {}
  - {slides: 0}
  - {slides: 1, stages: 2, fixed_stages: true}
  - {slides: 6, stages: 4, tiebreak: stages}
  - {slides: unlimited}
  - {share_tiles: true}
  - {share_tiles: true, stages: 1, slides: 2}
  - {stages: 6}
  - {players: 3}
  - {players: 3, stages: 5, share_tiles: true, fixed_stages: true}
  - {players: 4}
  - {players: 4, stages: 2, slides: 1, tiebreak: stages}
  - {players: 5, stages: 4, slides: 0}
  - {players: 6}
  - {variant: small}
  - {variant: small, stages: 5, slides: 3, share_tiles: false}
  - {variant: small, players: 3, tiebreak: stages}
  - {variant: small, players: 4, stages: 2, fixed_stages: true}
  - {variant: jungle_easy}
  - {variant: jungle_easy, players: 3, stages: 6}
  - {variant: jungle_easy, players: 5, slides: 2}
  - {variant: jungle_hard}
  - {variant: jungle_hard, stages: 1, slides: 4, fixed_stages: true}
  - {variant: jungle_hard, players: 4, tiebreak: stages}

n_timesteps: 1_600_000
n_positions: 16_384

evaluation: {every: 400_000, games: 200}
checkpoint_every: 400_000
