"""Testing whether a state is near a junta, with no promise that it is."""
