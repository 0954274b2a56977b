"""Small things that every layer shares, each with one home."""
