"""``measure_noise``: its record, its run folder, its cost and what it refuses."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.primitives import StatevectorSampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_junta as qj
from tests.measure.service import Service
from tests.noise.cases import cz_layer, errors, named

INJECT = errors(3, {("ZZ", (1, 2)): 0.02}, {("XZ", (0, 2)): 0.01})


def assert_no_flips(record):
    for rung in record.rungs:
        shots, _ = record.shots_of(rung)
        assert (shots.signs == shots.bits)[shots.prepared == shots.measured].all()


@pytest.mark.parametrize("shots_per_setting", [1, 10])
def test_no_shot_replays_the_errors_of_another_seed_depth_or_setting(shots_per_setting):
    """Each of 60 bits flips like a fair coin, so two of 4,000 shots agree with chance 1e-11."""
    inject = errors(60, rates={(p, (q,)): 3 for p in "XYZ" for q in range(60)})
    options = {"kind": "stochastic", "depths": [0, 2, 4], "shots_per_setting": shots_per_setting}
    flips = []
    for seed in (1, 2):
        record = qj.measure_noise(QuantumCircuit(60), 3000, inject=inject, seed=seed, **options)
        for rung in record.rungs:
            shots, _ = record.shots_of(rung)
            assert (shots.prepared == shots.measured).all()
            flips += list(shots.signs ^ shots.bits) if rung.depth else []
    assert len(np.unique(flips, axis=0)) == len(flips) > 3000


def test_a_record_is_saved_sliced_and_added_with_its_depths(tmp_path):
    record = qj.measure_noise(cz_layer(3), 1000, shots_per_setting=10, inject=INJECT, seed=1)
    record.save(tmp_path / "noise.npz")
    assert qj.load_record(tmp_path / "noise.npz") == record
    assert record[:500] + record[500:] == record
    assert record != qj.measure_noise(cz_layer(3), 1000, shots_per_setting=10, seed=1)
    with pytest.raises(ValueError, match="different layers"):
        record + qj.measure_noise(QuantumCircuit(3), 100)
    with pytest.raises(ValueError, match="learn_noise"):
        qj.load_shadow(tmp_path / "noise.npz")


@pytest.mark.parametrize("direct", [True, False])
def test_a_folder_resumes_to_the_same_record(tmp_path, direct):
    options = {"inject": INJECT, "depths": [0, 4], "seed": 1, "direct": direct}
    record = qj.measure_noise(cz_layer(3), 100, run_dir=tmp_path, **options)
    for name in ("chunk-00000.result.npz", "chunk-00002.result.npz", "chunk-00001.settings.npz"):
        (tmp_path / name).unlink()
    assert qj.Run.open(tmp_path).result() == record
    assert qj.measure_noise(cz_layer(3), 100, run_dir=tmp_path, **options) == record
    for change in ({"depths": [0, 2]}, {"inject": None}, {"kind": "coherent"}):
        with pytest.raises(ValueError, match="holds another run"):
            qj.measure_noise(cz_layer(3), 100, run_dir=tmp_path, **options | change)


def test_a_stored_folder_of_version_3_opens_and_resumes(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "run-3", tmp_path / "run")
    (tmp_path / "run" / "chunk-00000.result.npz").unlink()
    record = qj.Run.open(tmp_path / "run").result()
    assert (len(record), record.depths) == (40, (0, 2))
    assert_no_flips(record)


def test_ibms_jobs_keep_to_the_limits_and_a_new_process_collects_them(tmp_path):
    service, limits = Service(tmp_path / "ibm"), qj.Limits(angles=1000)
    options = {"kind": "stochastic", "depths": [0, 4], "shots_per_setting": 4, "limits": limits}
    experiment = qj.noise_experiment(cz_layer(3), 200, backend=service.backend(), **options)
    assert all(pub.parameter_values.size <= 1000 for pub in experiment.pubs())
    experiment.submit(tmp_path / "run")
    assert len(service.ids()) == experiment.cost().jobs > 2
    assert_no_flips(qj.Run.open(tmp_path / "run", service=service).result())
    with pytest.raises(ValueError, match="inject is for simulators"):
        qj.noise_experiment(cz_layer(3), 200, backend=service.backend(), inject=INJECT)


def test_the_cost_grows_with_the_depth():
    options = {"kind": "stochastic", "backend": "fake_manila", "shots_per_setting": 1000}
    shallow, deep = (
        qj.noise_experiment(cz_layer(2), 10**5, depths=[0, d], **options).cost() for d in (2, 32)
    )
    assert deep.qpu_seconds - shallow.qpu_seconds > 0.5 * 10**5 * 30 * 250e-9


def test_users_can_run_the_pubs_themselves():
    experiment = qj.noise_experiment(cz_layer(2), 30, depths=[0, 2])
    assert experiment.parameter_values().shape[1] == experiment.template.num_parameters
    sampler = StatevectorSampler(seed=np.random.default_rng(0))
    assert_no_flips(experiment.record(sampler.run(experiment.pubs()).result()))


@pytest.mark.parametrize("transpiled", [False, True])
def test_errors_follow_the_users_qubits_through_a_layout(transpiled):
    layer, fake, options = cz_layer(3), FakeManilaV2(), {"initial_layout": [4, 3, 1]}
    if transpiled:
        layer, options = transpile(layer, fake, **options), {}
    inject = errors(3, {("ZZ", (0, 2)): 0.02})
    record = qj.measure_noise(
        layer, 30_000, kind="coherent", backend=fake, inject=inject, seed=1, **options
    )
    assert record.provenance["couplers"] == [[0, 1]]
    assert named(qj.learn_noise(record).far_terms) == {("ZZ", (0, 2))}


def test_default_depths_follow_the_devices_decay():
    layer = QuantumCircuit(1)
    layer.delay(20, unit="us")
    t2 = FakeManilaV2().target.qubit_properties[0].t2
    record = qj.measure_noise(layer, 100, backend="fake_manila", initial_layout=[0])
    assert record.depths[-1] == round(0.7 * t2 / 20e-6)


@pytest.mark.parametrize(
    ("gates", "options", "message"),
    [
        ([("t", 1)], {}, "not Clifford on qubit 1.*measure_channel and compare"),
        ([("reset", 0)], {}, "reset on qubit 0, which is no Clifford"),
        ([("cz", 0, 1), ("cz", 1, 2)], {}, "join qubits 0, 1, 2"),
        ([("cz", 0, 1)], {"depths": [4]}, "two or more.*compare"),
        ([("cz", 0, 1)], {"depths": [0, 3]}, "multiple of 2"),
        ([], {"kind": "all"}, "kind must be one of"),
        ([], {"shots_per_setting": 50}, "2 settings cannot cover"),
        ([], {"inject": QuantumCircuit(4)}, "inject must be"),
        ([("cz", 0, 2)], {"backend": "fake_manila", "initial_layout": [0, 1, 2]}, "routed"),
    ],
)
def test_bad_input_is_refused(gates, options, message):
    layer = QuantumCircuit(3)
    for name, *qubits in gates:
        getattr(layer, name)(*qubits)
    with pytest.raises(ValueError, match=message):
        qj.measure_noise(layer, 100, **options)
