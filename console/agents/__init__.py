"""`rl mcp`: tools for a coding agent. Only `server.py` needs the extra `mcp`."""
