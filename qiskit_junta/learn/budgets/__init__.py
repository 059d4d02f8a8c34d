"""How many copies the theorems need."""
