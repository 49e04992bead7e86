"""The way out: the path topology, shortest paths, and the temporary goal of each person."""
