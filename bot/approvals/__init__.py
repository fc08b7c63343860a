"""A plan's life, from request to outcome."""
