"""Search engines, and the farm that runs them over blocks of queries."""
