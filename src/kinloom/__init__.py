"""Kinloom keeps a growing genome collection compared with itself."""
