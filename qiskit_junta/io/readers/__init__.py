"""Readers for other tools' data. Each checks one form and gives a ``Reading``.

Their errors name the line and the cause. ``io.formats`` picks the reader for a file.
"""
