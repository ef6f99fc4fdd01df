"""`algo: search`: a value learned from the games that a search on it plays against itself."""
