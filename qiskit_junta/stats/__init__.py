"""Statistics on plain arrays: error bars, tests, concentration, shrinkage, the shares of delta."""
