import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qiskit_junta import qac0


@pytest.mark.parametrize(
    ("bits", "numerators"),
    [(1, (2, 1, 1, 0)), (2, (4, 3, 3, 2, 2, 1, 0)), (3, (8, 7, 7, 6, 6, 5, 4, 4, 3, 2, 1, 0))],
)
def test_the_address_function_is_far_from_juntas(bits, numerators):
    index = np.arange(2 ** (bits + 2**bits))
    table = index >> (bits + index % 2**bits) & 1
    for k, numerator in enumerate(numerators):
        assert qac0.junta_distance(table, k) == numerator / 2 ** (bits + 1)
        assert qac0.address_distance_bound(bits, k) == max(2**bits - k, 0) / 2 ** (bits + 1)
        assert qac0.address_distance_bound(bits, k) <= qac0.junta_distance(table, k)


@given(st.lists(st.integers(0, 1), min_size=16, max_size=16))
def test_junta_distance_against_every_junta(table):
    index = np.arange(16)
    expected = min(
        np.mean(np.array(junta)[(index >> low & 1) + 2 * (index >> high & 1)] != table)
        for low, high in itertools.combinations(range(4), 2)
        for junta in itertools.product((0, 1), repeat=4)
    )
    assert qac0.junta_distance(table, 2) == expected
    assert qac0.junta_distance(table, 9) == 0


def test_junta_distance_has_a_limit():
    with pytest.raises(ValueError, match="above the limit"):
        qac0.junta_distance(np.zeros(2**22, bool), 15)


@given(st.integers(2, 200), st.integers(1, 6))
def test_the_size_bound_takes_an_exact_root(bits, depth):
    width = qac0.address_size_bound(bits, depth) + 7
    assert width**depth <= 2**bits // 4 < (width + 1) ** depth


@given(st.integers(0, 10**6), st.floats(0.01, 2))
def test_the_worst_case_covers_actual_truncation(seed, epsilon):
    instance = qac0.random_circuit(600, 8, 2, (2, 9, 20, 70), num_auxiliary=2, seed=seed)
    near = qac0.analyze(*instance).truncate(epsilon=epsilon)
    assert near.error_bound <= epsilon
    assert len(near.junta) <= qac0.junta_size_bound(8, 2, 2, epsilon)
