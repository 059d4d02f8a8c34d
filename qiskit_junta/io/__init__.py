"""Files to arrays and back: one reader for each format, and the stored formats."""
