"""What compiled code shares."""
