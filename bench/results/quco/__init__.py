"""QuCo on the programs of examples/quco: the search for the best, and the table."""
