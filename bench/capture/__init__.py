"""Reads hardware captures and compares them. The script `run` makes them."""
