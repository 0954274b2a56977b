"""The kinds of model that `auto` blends."""
