"""Records of measurements, their design and their calibration."""
