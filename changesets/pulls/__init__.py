"""Pull requests: reading them from the git host, following them with change sets, and telling the host the outcome.

Only workers call the host, and never under a lock. No action tells it anything: `wanted` works out from what is stored
what the host should show, and `delivery` writes what differs.
"""
