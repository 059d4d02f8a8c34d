"""Bounds on a fitted model's error, from the data. docs/bounds.md derives them."""
