"""From a record to the sums of signs of given Paulis, with its groups and its readout."""
