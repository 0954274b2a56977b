"""The default model: several members, blended by their held-out errors."""
