"""Picto Race on the page and in the terminal."""
