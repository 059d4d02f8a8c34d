"""Circuits for learned models: what ``to_circuit`` returns."""
