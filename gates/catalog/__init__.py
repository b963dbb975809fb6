"""The Catalog gate: every name resolves, and outputs fit their target."""
