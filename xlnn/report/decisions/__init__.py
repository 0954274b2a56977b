"""The sheets that turn predictions into decisions: a shortlist, a review, a choice of model."""
