"""How a record differs from a reference (docs/comparing.md).

``api.compare`` finds the terms that differ (``differences``) and the qubits behind them
(``support``). For a channel against a circuit, ``ideal`` pulls Paulis back through the circuit,
``error_matrix`` estimates the error that follows it, and ``rotations``, ``unitaries`` and ``gates``
put that in a lab's words.
"""
