"""Sampling a twirled Clifford layer at any width and depth (see docs/noise-method.md).

``sites`` gathers one copy's errors by qubit or pair, and averages them over the twirl. What is left
is rotations that commute, Pauli errors and damping. ``kernels`` draws a shot from those.
That leaves out products of two errors, so a few qubits go to ``exact`` instead.
"""
