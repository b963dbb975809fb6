"""What every write to the database is made of."""
