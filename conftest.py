"""Fixes the random numbers of Hypothesis and of NumPy's generators, in tests and doctests."""

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def fixed_entropy(monkeypatch):
    """Calls with no seed differ from each other, but not from one run of a test to the next."""
    make = np.random.default_rng
    source = make(0)
    monkeypatch.setattr(
        np.random,
        "default_rng",
        lambda seed=None: make(source.spawn(1)[0] if seed is None else seed),
    )
