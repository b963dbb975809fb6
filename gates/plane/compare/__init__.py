"""Whether two results are the same, as multisets of values however they are spelled."""
