"""Made-up rows on which two versions of a statement, or two engines, differ. Nothing here reads any data."""
