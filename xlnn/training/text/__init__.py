"""Learning from text: its vocabulary, a linear model of its n-grams, and that model's blend."""
