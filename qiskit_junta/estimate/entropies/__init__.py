"""Polynomials of a state: purities, overlaps and moments of the partial transpose."""
