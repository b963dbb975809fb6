"""Every read, cut down to who is asking. Each takes an `Actor` first, and raises `NotFound` or `Forbidden`."""
