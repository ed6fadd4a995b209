"""Bringing the stored hits up to date, reading them, and querying the graph that they form."""
