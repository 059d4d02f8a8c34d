"""Durable runs: no shot is lost or counted twice, and no job is paid for twice."""

import errno
import itertools
import json
import multiprocessing
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from qiskit_aer.noise import amplitude_damping_error
from qiskit_ibm_runtime import IBMRuntimeError

import qiskit_junta as qj
from tests.measure.exact import assert_state, bell, biased_readout, lopsided
from tests.measure.service import Service, submit, work

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")
forks = pytest.mark.skipif(os.name != "posix", reason="needs a fork server and SIGKILL")


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path / "ibm")


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", __name__, "qiskit_junta.measure.api"])
    return context


def assert_each_job_counted_once(record, service, chunks):
    """The record's outcomes are those of the service's jobs, up to the stored twirl."""
    assert len(service.ids()) == chunks
    raw = [service.job(job_id).result()[0].data.junta for job_id in service.ids()]
    raw = np.vstack([bits.to_bool_array(order="little")[:, 0] for bits in raw])
    files = sorted((service.folder.parent / "run").glob("*.settings.npz"))
    readout = np.vstack([np.load(file)["readout"] for file in files])
    assert np.array_equal(record.bases, readout >> 1)
    assert np.array_equal(record.bits, raw ^ readout & 1)


def test_a_remote_run_gets_a_folder_and_a_new_process_collects_it(
    service, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    options = {"environment": {"job_tags": ["mine"]}}
    keywords = {"initial_layout": [4, 0, 2], "options": options}
    run = qj.submit_state(lopsided(), 1000, backend=service.backend(), **keywords)
    assert run.run_dir.parent == tmp_path / "junta-runs"
    assert str(run.run_dir) in capsys.readouterr().err
    shadow = qj.Run.open(run.run_dir, service=service).result()
    assert_state(shadow, lopsided())
    assert shadow.calibration == qj.Calibration((0, 0, 0), 2048)
    assert all(service.job_get(job)["options"]["job_tags"][0] == "mine" for job in service.ids())
    assert qj.Run.open(run.run_dir).result() == shadow  # With no account.


@forks
def test_killed_at_every_step(processes, tmp_path):
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        process = processes.Process(target=work, args=(folder, step), daemon=True)
        process.start()
        process.join(120)
        assert process.exitcode in (0, -9)
        service = Service(folder / "ibm")
        if (folder / "run" / "run.json").exists():
            record = qj.Run.open(folder / "run", service=service).result()
        else:
            assert not service.ids()
            record = submit(service, folder / "run").result()
        assert_each_job_counted_once(record, service, 2)
        if process.exitcode == 0:
            break
    assert step == 16  # 10 files, 2 steps for each of 2 submissions, and 2 downloads.


@forks
def test_two_processes_share_one_folder(processes, service, tmp_path):
    start = processes.Barrier(2)
    pair = [
        processes.Process(target=work, args=(tmp_path, -1, 6, start), daemon=True) for _ in range(2)
    ]
    for process in pair:
        process.start()
    for process in pair:
        process.join(120)
    assert [process.exitcode for process in pair] == [0, 0]
    assert_each_job_counted_once(qj.Run.open(tmp_path / "run").result(), service, 6)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"state": {"status": "Failed", "reason": "Fridge too warm"}}, "Fridge too warm"),
        ({"state": {"status": "Cancelled"}}, "was cancelled"),
        ({"state": {"status": "Cancelled", "reason": "Slow", "reason_code": 1305}}, "out of time"),
        ({"result": ""}, "returned no result"),
    ],
)
def test_a_bad_job_is_sent_again_only_on_request(service, tmp_path, fault, message):
    submit(service, tmp_path / "run", options={"execution": {"rep_delay": 4e-4}})
    service.change(service.ids()[0], **fault)
    run = qj.Run.open(tmp_path / "run", service=service)
    for _ in range(2):
        with pytest.raises(qj.RunError, match=f"(?s)Chunk 0: .*{message}.*resubmit"):
            run.result()
    finished = run.result(partial=True)
    assert (len(finished), len(service.ids())) == (10, 2)
    assert run.resubmit().state == "done"
    assert run.result()[10:] == finished
    assert [service.job_get(job)["rep_delay"] for job in service.ids()] == [4e-4] * 3


def test_a_result_that_comes_late_is_not_paid_for_again(service, tmp_path):
    run = submit(service, tmp_path / "run")
    result = service.job_get(first := service.ids()[0])["result"]
    service.change(first, result="")
    assert run.status().chunks == ("failed", "done")
    service.change(first, result=result)
    run.resubmit()
    assert_each_job_counted_once(run.result(), service, 2)


def test_waiting_timing_out_and_cancelling(service, tmp_path):
    service.state = "Queued"
    run = submit(service, tmp_path / "run", 3, calibrate=8)
    with pytest.raises(TimeoutError, match="4 queued"):
        run.result(timeout=0.01)
    with pytest.raises(qj.RunError, match="0 of 30 shots"):
        run.result(partial=True)
    service.change(service.ids()[1], state={"status": "Completed"})
    assert run.cancel().chunks == ("cancelled", "done", "cancelled", "cancelled")
    with pytest.warns(UserWarning, match="calibration has not finished"):
        assert len(run.result(partial=True)) == 10
    service.state = "Completed"
    run.resubmit()
    assert (len(run.result()), run.result().calibration.shots, len(service.ids())) == (30, 8, 7)


@pytest.mark.parametrize("failing_step", [2, 3])
def test_a_lost_connection_while_submitting(service, tmp_path, failing_step):
    steps = itertools.count()

    def drop():
        if next(steps) == failing_step:  # Before, or after, the second job reaches the service.
            raise IBMRuntimeError("Failed to run program: connection reset")

    service.event = drop
    with pytest.raises(qj.RunError, match=r"(?s)connection reset.*Run\.open"):
        submit(service, tmp_path / "run", 3)
    run = qj.Run.open(tmp_path / "run", service=service)
    assert run.status().chunks[2] == "unsent"
    assert_each_job_counted_once(run.result(), service, 3)


def test_the_limit_on_submissions_is_waited_out(service, tmp_path, monkeypatch):
    pauses = []

    def refuse():
        if len(pauses) < 2:
            raise IBMRuntimeError("Failed to run program: '429 Client Error: Too Many Requests'")

    monkeypatch.setattr("time.sleep", pauses.append)
    service.event = refuse
    assert_each_job_counted_once(submit(service, tmp_path / "run").result(), service, 2)
    assert pauses == [15, 15]


def test_unsent_chunks_stay_cancelled(service, tmp_path):
    service._run = lambda **_: (_ for _ in ()).throw(IBMRuntimeError("Too many requests"))
    with pytest.raises(qj.RunError, match="Too many requests"):
        submit(service, tmp_path / "run")
    run = qj.Run.open(tmp_path / "run", service=Service(service.folder))
    assert run.cancel().state == "cancelled"
    with pytest.raises(qj.RunError, match="2 cancelled"):
        run.result()
    assert not service.ids()


@pytest.mark.parametrize("room", [0, 3, 4, 5, 8, 9])
def test_a_full_disk(service, tmp_path, monkeypatch, room):
    writes = itertools.count()

    def fsync(_):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(qj.RunError, match="No space left on device"):
            submit(service, tmp_path / "run").result()
    assert_each_job_counted_once(submit(service, tmp_path / "run").result(), service, 2)
    assert not list((tmp_path / "run").glob("*.partial"))


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("noisy", [True, False])
def test_a_resumed_simulation_equals_an_unbroken_one(tmp_path, direct, noisy):
    circuit = lopsided()
    backend = biased_readout() if noisy else None
    keywords = {"inputs": [0], "outputs": [2], "mixed": [1], "backend": backend, "seed": 1}
    keywords |= {"direct": direct, "limits": qj.Limits(executions=25)}
    whole = qj.measure_channel(circuit, 60, **keywords)
    assert qj.measure_channel(circuit, 60, run_dir=tmp_path, **keywords) == whole
    for index in (0, 2):
        (tmp_path / f"chunk-{index:05}.result.npz").unlink()
    if noisy:
        with pytest.raises(ValueError, match="Pass it as backend="):
            qj.Run.open(tmp_path).result()
        with pytest.raises(ValueError, match="is on aer_simulator with noise"):
            qj.Run.open(tmp_path, backend=biased_readout(0.2)).result()
    assert qj.Run.open(tmp_path, backend=backend).result() == whole


@pytest.mark.parametrize("direct", [True, False])
def test_noise_in_a_circuit_survives_the_folder(tmp_path, direct):
    circuit = bell()
    circuit.append(amplitude_damping_error(1), [0])
    qj.measure_state(circuit, 300, run_dir=tmp_path, direct=direct)
    (tmp_path / "chunk-00000.result.npz").unlink()
    assert_state(qj.Run.open(tmp_path).result(), np.diag([0.5, 0, 0.5, 0]))


def test_a_folder_that_holds_another_run_is_refused(tmp_path, capsys):
    def circuit(angle=0.3):
        inner = bell()  # Its name is made up afresh each time.
        inner.rx(angle, 0)
        outer = bell()
        outer.append(inner.to_gate(), [1, 0])
        return outer

    same = {"circuit": circuit(), "snapshots": 20, "run_dir": tmp_path}
    first = qj.measure_state(**same)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for change in (
        {"circuit": circuit(0.4)},
        {"snapshots": 30},
        {"seed": 5},
        {"mixed": [0]},
        {"backend": biased_readout()},
        {"plan": qj.tomography_plan([0])},
    ):
        with pytest.raises(ValueError, match="holds another run"):
            qj.measure_state(**same | change)
    assert qj.measure_state(**same | {"circuit": circuit()}) == first
    assert "Resuming" in capsys.readouterr().err
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("name", ["run.json", "chunk-00000.settings.npz", "chunk-00000.result.npz"])
def test_a_damaged_file_is_named(tmp_path, name):
    qj.measure_pairs(bell(), 20, run_dir=tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(ValueError, match=f"{name} is missing, damaged"):
        qj.Run.open(tmp_path).result()


def test_folders_without_a_run_that_this_release_reads(tmp_path):
    with pytest.raises(ValueError, match="holds no run"):
        qj.Run.open(tmp_path / "missing")
    (tmp_path / "run.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(ValueError, match="format version 2"):
        qj.Run.open(tmp_path)


@pytest.mark.parametrize("finished", [True, False])
def test_a_folder_of_version_1_opens_and_resumes(tmp_path, finished):
    """It holds SX on qubit 0, X on qubit 1 and a mixed qubit 2, twirled and calibrated."""
    shutil.copytree(Path(__file__).parents[1] / "stored" / "run-1", tmp_path / "run")
    if not finished:
        max((tmp_path / "run").glob("*.result.npz")).unlink()
    shadow = qj.Run.open(tmp_path / "run").result()
    assert (len(shadow), len(set(shadow.groups)), shadow.calibration.flips) == (600, 300, (0, 0, 0))
    assert qj.expectation(shadow, ["IIY", "IZI"]).value == pytest.approx([-1, -1])
