"""Search engines, and running them over blocks of queries on the task farm."""
