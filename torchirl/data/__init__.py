"""Demonstrations and tables, read from the files that users have."""
