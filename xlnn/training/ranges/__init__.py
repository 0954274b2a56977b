"""90% ranges: learn where the held-out misses are large, then size the range to cover them."""
