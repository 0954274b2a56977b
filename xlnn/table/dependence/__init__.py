"""Find how a table's rows depend on each other: through time, a shared entity or near-copies."""
