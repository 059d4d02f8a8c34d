"""Runtime's twirling, the options that a record keeps, and what differs between its versions."""

from types import SimpleNamespace

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit_ibm_runtime import QiskitRuntimeService

import qiskit_junta as qj
from qiskit_junta.measure.devices.account import Account
from qiskit_junta.measure.devices.twirling import split_shots
from tests.measure.exact import bell, lopsided
from tests.measure.service import FAKE, Service

ENDS = {"inputs": [0, 1], "outputs": [0, 1]}


def twirling(option):
    return {"twirling": {option: True}}


@pytest.mark.parametrize("option", ["enable_gates", "enable_measure"])
def test_gates_that_twirling_would_remove_are_refused_unpaid(option, tmp_path):
    service, many, one = Service(tmp_path / "ibm"), QuantumCircuit(2), QuantumCircuit(2)
    for _ in range(20):
        many.x(1)
        many.barrier()
    one.x(1)
    keywords = {"backend": service.backend(), "options": twirling(option), "run_dir": tmp_path}
    with pytest.raises(ValueError, match=f"{option}.*on qubit 1"):
        qj.submit_state(many, 10, **keywords)
    with pytest.raises(ValueError, match=f"{option}.*on qubit 1"):
        qj.submit_channel(one, 10, **ENDS, **keywords)
    assert not service.ids()


def test_twirling_takes_what_it_leaves_as_written():
    def takes(circuit, option):
        keywords = {"backend": FAKE, "options": twirling(option)}
        return qj.state_experiment(circuit, 10, **keywords).cost().shots == 10

    early = QuantumCircuit(2)
    early.x([0] * 20)
    early.cx(0, 1)
    assert takes(early, "enable_measure")
    with pytest.raises(ValueError, match="would merge"):
        takes(early, "enable_gates")
    assert takes(transpile(lopsided().repeat(3), FAKE, seed_transpiler=1), "enable_gates")


def test_the_record_keeps_the_options_that_it_ran_with(tmp_path):
    layer, options = QuantumCircuit(2), twirling("enable_gates")
    layer.cx(0, 1)
    options |= {"dynamical_decoupling": {"enable": True}}
    keywords = {"backend": "fake_manila", "options": options, "calibrate": False}
    qj.measure_channel(layer, 2, **ENDS, **keywords).save(tmp_path / "record.npz")
    assert qj.load_record(tmp_path / "record.npz").provenance["options"] == options


@pytest.mark.parametrize(
    ("shots", "copies", "each", "split"),
    [
        (100, "auto", "auto", (2, 50)),
        (67, "auto", "auto", (1, 67)),
        (6400, "auto", "auto", (32, 200)),
        (100, 3, "auto", (3, 34)),
        (100, "auto", 30, (4, 30)),
        (100, 5, 7, (5, 7)),
    ],
)
def test_the_split_of_twirled_shots(shots, copies, each, split):
    sizes = SimpleNamespace(num_randomizations=copies, shots_per_randomization=each)
    assert split_shots(shots, sizes) == split


def test_local_mode_refuses_a_wide_circuit_with_the_way_out():
    with pytest.raises(ValueError, match=r"all 33 qubits in use.*without options"):
        qj.measure_state(bell(33), 10, backend="fake_prague", options={})


def test_a_job_that_is_counted_but_not_yet_listed_ends_the_search():
    pages = []

    def jobs_get(**query):
        pages.append(query)
        assert len(pages) < 10
        return {"jobs": [], "count": 1}

    service = object.__new__(QiskitRuntimeService)  # Its own jobs(), on a stand-in for the wire.
    service._active_api_client = SimpleNamespace(_instance="A", jobs_get=jobs_get)
    service.instances = lambda: [{"crn": "A"}]
    assert Account(service).find("tag", "A") is None
    assert [(page["job_tags"], str(page["limit"])) for page in pages] == [(["tag"], "10")]
