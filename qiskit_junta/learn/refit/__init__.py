"""Fitting a state, channel or distribution on a few known columns."""
