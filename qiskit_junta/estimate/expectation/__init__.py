"""Expectation values of given observables."""
