"""Data placement on the programs of examples/porple."""
