"""Measure a trained model on held-out rows. Nothing here lays out a sheet."""
