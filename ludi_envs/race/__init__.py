"""Picto Race: a race over sliding tiles."""
