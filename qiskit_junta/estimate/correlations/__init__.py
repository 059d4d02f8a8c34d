"""All two-point correlations at once."""
