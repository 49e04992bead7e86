"""Scenarios: read from a table, each run with several seeds, and compared."""
