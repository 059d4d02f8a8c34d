"""Tables of Paulis, their algebra, and the forms in which users give and get them."""
