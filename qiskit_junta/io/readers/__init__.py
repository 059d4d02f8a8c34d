"""Readers for other tools' data, which ``io.formats`` picks from. Each gives a ``Reading``."""
