"""A forecast as sheets and sentences."""
