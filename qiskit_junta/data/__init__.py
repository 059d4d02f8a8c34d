"""Records of measurements, their calibration, and tables of Paulis."""
