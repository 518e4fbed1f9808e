"""Each technique's table, plot and stop on the tour. See docs/development.md."""
