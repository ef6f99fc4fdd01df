"""From games to shares, intervals and ratings."""
