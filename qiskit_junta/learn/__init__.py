"""From records to models. ``paper.py`` is the published algorithm, from top to bottom."""
