"""The token API under /api/v1. Each route calls one action or query, and decides nothing."""
