"""Learning a layer's noise from a ``NoiseRecord`` (see docs/noise-method.md).

``angles`` fits the rotations to the ``ramsey`` signals of the partly twirled shots. ``rates`` takes
the fully twirled ones: ``links`` and ``coincidences`` for the errors between blocks, ``decays`` for
those within one. ``learning`` joins them into a ``LayerNoise``.
"""
