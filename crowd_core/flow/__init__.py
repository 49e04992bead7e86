"""People as flows: the network of places and openings, and the queues on it."""
