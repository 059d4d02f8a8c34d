"""Flips as a sum, modulo 2, of independent mechanisms: which bits each flips, and how often."""
