"""Bistrio on the page and in the terminal."""
