"""Clusters: the groups of qubits that depend on each other, whatever the others do."""
