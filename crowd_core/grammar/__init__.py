"""Step 2.2: buildings from a shape grammar."""
