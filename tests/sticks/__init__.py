"""Sticks, a third game that Ludi's packages know nothing of: whoever takes the last stick wins."""
