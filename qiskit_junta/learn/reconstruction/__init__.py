"""``learn_circuit``: a circuit from a record alone, with no layout given.

Inside this folder the qubits are 0 to n - 1. A channel's output q is the column n + q.
"""
