"""What a search looks for departures from. Each is a ``driver.Background``."""
