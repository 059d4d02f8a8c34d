"""Readers for other tools' data. Each recognises a form, checks it and gives a ``Reading``.

Their errors name the line and the cause; ``data.load`` adds the file.
"""
