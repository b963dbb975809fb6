"""The processes of a server, and the one that keeps them alive."""
