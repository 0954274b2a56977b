"""What the ribbon's and the starter's buttons do."""
