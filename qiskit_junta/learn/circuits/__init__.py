"""Learning circuits and Hamiltonians, by one fit of a circuit with parameters."""
