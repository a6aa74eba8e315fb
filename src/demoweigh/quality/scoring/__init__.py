"""A score for every episode and a weight for every step."""
