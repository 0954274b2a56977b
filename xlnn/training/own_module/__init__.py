"""The user's own `nn.Module`: built, trained and stored as plain arithmetic."""
