"""Compiled loops over bit planes. They take arrays, and know nothing of records or Qiskit."""
