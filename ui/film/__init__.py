"""A run as a film: who is where at each picture, the camera, the two views, the caption and the encoding."""
