"""Fidelity with a pure state or a unitary of any width. docs/fidelity.md gives the method."""
