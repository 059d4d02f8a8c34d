"""A record says how its shots were taken, whether a run stated that or it had to be inferred."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qiskit_junta as qj


def from_bases(bases):
    return qj.Shadow(bases, np.zeros_like(bases))


def test_a_run_states_its_design_and_a_file_keeps_it(tmp_path):
    options = {"mixed": [3, 1], "shots_per_setting": 5, "twirl": True, "seed": 1}
    record = qj.measure_channel(QuantumCircuit(4), 100, inputs=[0, 2], outputs=[0], **options)
    design = record.design
    assert (design.plan, design.repeats, design.draws) == ("uniform", 5, 20)
    assert (design.shared, design.mixed) == (("twirl", "input", "mixed"), (1, 3))
    assert (design.runs, design.in_time_order) == ((100,), True)
    assert record.select(inputs=[0]).design.mixed == (1, 2, 3)
    both = record + qj.measure_channel(
        QuantumCircuit(4), 30, inputs=[0, 2], outputs=[0], **options | {"seed": 2}
    )
    both.save(tmp_path / "both.npz")
    assert qj.load_record(tmp_path / "both.npz").design == both.design
    assert (both.design.runs, both.design.draws, both[90:].design.runs) == ((100, 30), 26, (10, 30))
    assert not record[::-1].design.in_time_order


@pytest.mark.parametrize("width", [2, 30])
@pytest.mark.parametrize("repeats", [1, 7])
def test_uniform_bases_and_their_repeats_are_inferred(width, repeats):
    rng = np.random.default_rng(width)
    bases = rng.permutation(rng.integers(3, size=(400, width)).repeat(repeats, axis=0))
    design = from_bases(bases).design
    assert (design.plan, design.repeats) == (None, repeats)
    assert design.is_uniform(range(width))


def test_repeats_show_although_some_shots_were_dropped():
    rng = np.random.default_rng(1)
    bases = rng.integers(3, size=(300, 12)).repeat(50, axis=0)
    design = from_bases(bases[rng.random(len(bases)) < 0.9]).design
    assert design.draws == pytest.approx(300, rel=0.02)


def test_biased_and_tied_bases_are_told_apart():
    rng = np.random.default_rng(1)
    bases = rng.choice(3, (5000, 4), p=[0.1, 0.2, 0.7])
    chances = from_bases(bases).design.chances
    assert chances == pytest.approx(np.tile([0.1, 0.2, 0.7], (4, 1)), abs=4 * 0.5 / np.sqrt(5000))
    bases[:, 2] = bases[:, 1]
    assert from_bases(bases).design.probabilities is None


def test_a_slice_of_counts_is_a_fair_sample():
    samples = qj.as_samples({"00": 5000, "10": 5000})
    assert not samples.design.in_time_order
    first, rest = samples[:5000], samples[5000:]
    assert abs(qj.expectation(first, "ZI").value) < 4 / np.sqrt(5000)
    assert first.bits.sum() + rest.bits.sum() == 5000
