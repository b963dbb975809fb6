"""The Spark engine, through Spark Connect."""
