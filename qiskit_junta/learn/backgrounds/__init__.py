"""What a search can look for departures from. Each module has one ``search.Background``."""
