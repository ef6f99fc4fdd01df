"""Agents and solvers for Bistrio."""
