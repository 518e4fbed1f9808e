"""Compare simulated times with published measurements. See README.md in this folder."""
