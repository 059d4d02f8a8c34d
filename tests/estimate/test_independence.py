import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy, hypergeom

import qiskit_junta as qj
from qiskit_junta.stats.independence import evidence_over_runs, fisher_evidence, mutual_information
from qiskit_junta.tally.groups import one_shot_a_group

CELLS = st.lists(st.integers(0, 60), min_size=4, max_size=4).filter(any)


@given(cells=CELLS, scale=st.sampled_from([1, 1000]))
def test_the_test_and_the_scale_equal_scipy(cells, scale):
    neither, only_first, only_second, both = cells[0] * scale, *cells[1:]
    table = (neither + only_first + only_second + both, only_first + both, only_second + both, both)
    law = hypergeom(*table[:3])
    tail = min(law.logcdf(both), law.logsf(both - 1))
    assert fisher_evidence(*table) == pytest.approx(max(-tail - np.log(2), 0), abs=1e-6)
    joint = np.array([[neither, only_second], [only_first, both]])
    bits = [entropy(part, base=2) for part in (joint.sum(0), joint.sum(1), joint.ravel())]
    assert mutual_information(*table) == pytest.approx(bits[0] + bits[1] - bits[2], abs=1e-9)


@given(margins=st.lists(st.integers(0, 25), min_size=4, max_size=4))
def test_the_p_value_over_two_runs_is_never_below_the_exact_one(margins):
    first, second = np.reshape(margins, (2, 2))
    laws = [hypergeom(25, a, b) for a, b in zip(first, second, strict=True)]
    chances = np.outer(*(law.pmf(range(26)) for law in laws))
    both = np.array(np.nonzero(chances))
    counts = np.broadcast_arrays(25, first[:, None], second[:, None], both)
    p_values = np.exp(-evidence_over_runs(*counts))
    assert all(chances[tuple(both)][p_values <= p].sum() <= p + 1e-9 for p in p_values)


@given(seed=st.integers(0, 1000))
def test_the_shot_taken_from_a_group_does_not_depend_on_the_order(seed):
    rng = np.random.default_rng(seed)
    bases, bits = rng.integers(3, size=(700, 9)), rng.integers(2, size=(700, 9))
    shadow = qj.Shadow(bases, bits, groups=rng.integers(100, size=700))
    taken = one_shot_a_group(shadow)
    assert taken == one_shot_a_group(shadow[rng.permutation(700)])
    assert taken.groups.tolist() == np.unique(shadow.groups).tolist()


def test_the_shot_taken_is_a_fair_draw_from_sorted_groups():
    bits = np.tile([[0], [0], [0], [1]], (10_000, 1))
    shadow = qj.Shadow(bits * 0, bits, groups=np.arange(40_000) // 4)
    assert one_shot_a_group(shadow).bits.mean() == pytest.approx(0.25, abs=5 * 0.433 / 100)
