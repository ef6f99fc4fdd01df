"""Playing and watching games: on a local page, in the terminal, or as a GIF."""
