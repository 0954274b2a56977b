"""From a dataset to what networks learn from: features, derived columns and scaled targets."""
