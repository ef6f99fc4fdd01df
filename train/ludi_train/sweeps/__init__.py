"""Many training runs of one config."""
