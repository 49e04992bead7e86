"""A whole evacuation: settings, the loop, entering and leaving, frames and outcomes."""
