"""From a queued run to its result: what it depends on, who does it, and what follows from it."""
