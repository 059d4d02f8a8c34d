"""Models that list their terms, for supports too large for a table. docs/sparse.md explains."""
