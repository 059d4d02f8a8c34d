"""Records of measurements: validation, the native file and readers for other forms."""
