"""What a change means, and what it reaches."""
