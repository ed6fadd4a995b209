"""The parts of failures.py."""
