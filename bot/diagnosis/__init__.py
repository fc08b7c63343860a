"""From an object to the root cause of its trouble."""
