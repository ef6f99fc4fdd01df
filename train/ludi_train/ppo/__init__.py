"""Training with PPO, with or without the masks."""
