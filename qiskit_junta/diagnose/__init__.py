"""Whole layers, and how a record differs from a reference (docs/layers.md, docs/comparing.md).

``layer`` learns every output of a channel, from the search in ``cones``. ``api.compare`` finds the
terms that differ (``differences``) and the qubits behind them (``support``). For a channel against
a circuit, ``ideal`` pulls Paulis back through the circuit, ``error_matrix`` estimates the error
that follows it, and ``rotations``, ``unitaries`` and ``gates`` put that in a lab's words.
"""
