"""Neural networks in training: their weights, losses, optimizers and loop."""
