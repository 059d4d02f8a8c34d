"""Finding the few terms that stand out from a background, among all of them."""
