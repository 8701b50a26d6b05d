"""A folder of runs, as one page and one table."""
