"""How a record differs from a reference (docs/comparing.md).

``api.compare`` finds the terms that differ (``differences``) and the qubits behind them
(``support``). For a channel with its circuit (``channels``), ``ideal`` pulls Paulis back through
the circuit, and ``error_matrix`` estimates the error that follows it. ``coherent`` puts that as
rotations, and ``gates`` as infidelities.
"""
