"""Delegated critical sections against tuned global locks."""
