"""Results as data, sentences and a page."""
