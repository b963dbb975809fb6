"""Where rows come from. A source is only ever read."""
