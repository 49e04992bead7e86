"""What if: closures, a hazard and sloping ground, placed on the scene."""
