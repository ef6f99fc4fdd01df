"""The exact solution of Bistrio."""
