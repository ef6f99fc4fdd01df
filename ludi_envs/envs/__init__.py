"""The forms of environment, which all stand on one set of rules."""
