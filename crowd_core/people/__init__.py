"""Who is there: where people start, how fast they walk and when they set off."""
