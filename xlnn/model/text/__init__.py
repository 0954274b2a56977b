"""Text as an input: its n-grams, their stored weights and the member that adds them up."""
