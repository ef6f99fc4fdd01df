"""Agents and solvers for Picto Race."""
