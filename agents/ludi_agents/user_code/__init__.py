"""Users' own agents and classes: finding them, importing them, and knowing when they change."""
