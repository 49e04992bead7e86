"""One step of the crowd: neighbours, headway, the avoidance model, and contact."""
