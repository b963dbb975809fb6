"""What engines and sources on a shared cluster have in common. Each cluster's own part is in its engine's package."""
