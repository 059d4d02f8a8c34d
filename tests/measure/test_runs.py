"""Durable runs: no shot is lost or counted twice, and no job is paid for twice."""

import contextlib
import errno
import itertools
import json
import multiprocessing
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy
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


@pytest.fixture
def pauses(monkeypatch):
    """The seconds of each wait, none of which is really waited."""
    seconds = []
    monkeypatch.setattr("time.sleep", seconds.append)
    return seconds


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", __name__, "qiskit_junta.measure.api"])
    return context


def assert_each_job_counted_once(record, service, chunks):
    """The record's outcomes are those of the service's jobs, up to the stored twirl."""
    assert len(service.ids()) == chunks
    service.backend(instance="A")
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
def test_killed_at_every_step(processes, tmp_path, pauses):
    """Then opened by a stranger, and at last by an owner with a new instance and slow lists."""
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        process = processes.Process(target=work, args=(folder, step), daemon=True)
        process.start()
        process.join(120)
        assert process.exitcode in (0, -9)
        service = Service(folder / "ibm", instances="BA", lag=5)
        if (folder / "run" / "run.json").exists():
            stranger, paid = Service(folder / "ibm", instances="C"), service.ids()
            run = qj.Run.open(folder / "run", service=stranger)
            assert "failed" not in run.status().chunks
            for call in (run.resubmit, run.result):
                with contextlib.suppress(qj.RunError):
                    call()
            assert service.ids() == paid
            record = qj.Run.open(folder / "run", service=service).result()
        else:
            assert not service.ids()
            record = submit(Service(folder / "ibm"), folder / "run").result()
        assert_each_job_counted_once(record, service, 2)
        assert {service.job_get(job)["instance"] for job in service.ids()} == {"A"}
        if process.exitcode == 0:
            break
    assert step == 16  # 10 files, 2 steps for each of 2 submissions, and 2 downloads.


@forks
def test_the_folder_is_synced_before_each_job_is_sent(service, tmp_path, monkeypatch):
    synced, last_synced = [], []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    service.event = lambda: last_synced.append(synced[-1])
    submit(service, tmp_path / "run")
    assert set(last_synced) == {(tmp_path / "run").stat().st_ino}
    assert tmp_path.stat().st_ino in synced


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
    assert sorted(job.id for job in run.status().jobs) == service.ids()  # No id is overwritten.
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
def test_a_lost_connection_while_submitting(service, tmp_path, failing_step, pauses):
    steps = itertools.count()

    def drop():
        if next(steps) == failing_step:  # Before, or after, the second job reaches the service.
            raise IBMRuntimeError("Failed to run program: connection reset")

    service.event = drop
    with pytest.raises(qj.RunError, match=r"(?s)connection reset.*Run\.open"):
        submit(service, tmp_path / "run", 3)
    run = qj.Run.open(tmp_path / "run", service=service)
    assert run.status().chunks[1:] == ("unconfirmed" if failing_step == 2 else "done", "unsent")
    assert_each_job_counted_once(run.result(), service, 3)
    assert sum(pauses) == (120 if failing_step == 2 else 0)


def lose_the_reply(service, run_dir, **keywords):
    """Leave a run of two chunks, whose first job was created without the folder hearing of it."""

    def drop():
        if service.ids():
            raise IBMRuntimeError("Failed to run program: connection reset")

    service.event = drop
    with pytest.raises(qj.RunError, match="connection reset"):
        submit(service, run_dir, **keywords)
    service.event = lambda: None


@pytest.mark.parametrize("way", ["open", "name", "backend", "version 1"])
def test_a_lost_reply_is_paid_for_once_whatever_the_instance(service, tmp_path, way, monkeypatch):
    lose_the_reply(service, tmp_path / "run")
    later = Service(service.folder, instances="BA")
    if way == "version 1":
        manifest = json.loads((tmp_path / "run/run.json").read_text())
        old = ("id", "fingerprint", "schedule", "device", "alias", "options", "queued")
        manifest = {"version": 1} | {key: manifest[key] for key in old}
        (tmp_path / "run/run.json").write_text(json.dumps(manifest))
        (tmp_path / "run/chunk-00000.job.json").write_text('{"attempt": 0, "sent": true}')
    if way in ("open", "version 1"):
        run = qj.Run.open(tmp_path / "run", service=later)
    else:
        monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", lambda: later)
        backend = "ibm_standin" if way == "name" else later.backend()
        run = submit(later, tmp_path / "run", backend=backend)
    assert_each_job_counted_once(run.result(), later, 2)
    instances = [later.job_get(job)["instance"] for job in later.ids()]
    assert instances == ["A", "A" if way in ("open", "name") else "B"]


def test_a_slow_listing_is_waited_for(service, tmp_path, pauses):
    lose_the_reply(service, tmp_path / "run")
    run = qj.Run.open(tmp_path / "run", service=Service(service.folder, lag=8))
    with pytest.raises(TimeoutError, match="1 unconfirmed"):
        run.result(timeout=0)
    assert_each_job_counted_once(run.result(), service, 2)
    assert 0 < sum(pauses) < 120


def test_a_job_that_turns_up_after_cancelling_is_cancelled(service, tmp_path):
    service.state = "Queued"
    lose_the_reply(service, tmp_path / "run")
    run = qj.Run.open(tmp_path / "run", service=Service(service.folder, lag=1))
    assert run.cancel().chunks == ("cancelled", "cancelled")
    assert service.job(*service.ids()).status() == "CANCELLED"


def test_the_wrong_account_finds_nothing_and_changes_nothing(service, tmp_path):
    submit(service, tmp_path / "run")
    files = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    stranger = Service(service.folder, instances="C")
    run = qj.Run.open(tmp_path / "run", backend=stranger.backend())
    with pytest.raises(qj.RunError, match="not found with this account") as caught:
        run.result()
    assert "resubmit" not in str(caught.value)
    assert run.resubmit().chunks == ("not found", "not found")
    assert files == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    assert len(service.ids()) == 2
    status = run.resubmit(not_found=True)
    assert (status.state, sorted(job.id for job in status.jobs)) == ("done", service.ids())


def test_results_are_collected_from_a_retired_device(service, tmp_path):
    submit(service, tmp_path / "run")
    later = Service(service.folder)
    later.retired = True
    assert_each_job_counted_once(qj.Run.open(tmp_path / "run", service=later).result(), service, 2)


def test_an_unknown_status_is_reported_and_not_paid_for_again(service, tmp_path):
    service.state = "Pondering"
    run = submit(service, tmp_path / "run")
    with pytest.raises(qj.RunError, match="unknown status 'PONDERING'"):
        run.result()
    assert (run.resubmit().state, len(service.ids())) == ("unknown", 2)


def test_a_run_shows_its_jobs_and_their_usage(service, tmp_path):
    run = submit(service, tmp_path / "run")
    first, second = service.ids()
    service.change(first, usage={"status": "complete", "qpu_charge_time_seconds": 7})
    assert [(job.id, job.qpu_seconds) for job in run.status().jobs] == [(first, 7), (second, None)]
    service.change(second, usage={"status": "complete", "qpu_charge_time_seconds": 4})
    assert run.status().qpu_seconds == 11
    offline = str(qj.Run.open(tmp_path / "run").status())
    assert f"Jobs: {first}, {second}. IBM has reported 11 s" in offline


def test_a_mock_device_is_marked(service, tmp_path):
    backend = service.backend("mock_standin")
    lose_the_reply(service, tmp_path / "run", backend=backend)
    run = qj.Run.open(tmp_path / "run", service=Service(service.folder))
    record, cost = run.result(), qj.state_experiment(bell(), 10, backend=backend).cost()
    assert len(service.ids()) == 2
    for shown in (run, run.status(), cost, record, qj.learn_junta_state(record, k=1)):
        assert "mock device" in str(shown)


@pytest.mark.parametrize(
    "names", [["result.npz"], ["settings.npz"], ["job.json"], ["result.npz", "job.json"]]
)
def test_a_damaged_chunk_is_fetched_again_and_not_paid_for(service, tmp_path, names):
    whole = submit(service, tmp_path / "run").result()
    for name in names:
        truncate(tmp_path / "run" / f"chunk-00000.{name}")
    assert qj.Run.open(tmp_path / "run", service=service).result(partial=True) == whole
    assert len(service.ids()) == 2


def truncate(path):
    path.write_bytes(path.read_bytes()[:40])


@contextlib.contextmanager
def read_only(folder):
    """A copy of the folder that this process cannot write to, even if it is root's."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(folder, name, dirs_exist_ok=True)
        for path in [*Path(name).iterdir(), Path(name)]:
            path.chmod(0o555)
        if is_root := os.getuid() == 0:
            os.setresuid(65534, 0, 0)  # What os.access goes by.
        try:
            yield Path(name)
        finally:
            if is_root:
                os.setresuid(0, 0, 0)


@forks
def test_a_read_only_folder_gives_status_and_partial_results(service, tmp_path):
    service.state = "Queued"
    submit(service, tmp_path / "run")
    service.change(service.ids()[0], state={"status": "Completed"})
    (tmp_path / "run" / "run.lock").unlink(missing_ok=True)
    with read_only(tmp_path / "run") as folder:
        files, run = set(folder.iterdir()), qj.Run.open(folder, service=service)
        assert run.status().chunks == ("done", "queued")
        assert len(run.result(partial=True)) == 10
        with pytest.raises(qj.RunError, match="read-only"):
            run.cancel()
        assert set(folder.iterdir()) == files


def test_the_limit_on_submissions_is_waited_out(service, tmp_path, pauses):
    def refuse():
        if len(pauses) < 2:
            raise IBMRuntimeError("Failed to run program: '429 Client Error: Too Many Requests'")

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


@pytest.mark.parametrize("room", [0, 7, 9, 11, 12, 17, 19])
def test_a_full_disk(service, tmp_path, monkeypatch, room, pauses):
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


def test_a_damaged_chunk_of_a_simulation_costs_that_chunk_alone(tmp_path):
    keywords = {"limits": qj.Limits(executions=10), "plan": qj.tomography_plan([0])}
    whole = qj.measure_state(bell(), 30, run_dir=tmp_path, **keywords)
    truncate(tmp_path / "chunk-00000.result.npz")
    run = qj.Run.open(tmp_path)
    assert run.status().chunks == ("unsent", "done", "done")
    assert run.result(partial=True) == whole[10:]
    assert (run.resubmit().state, run.result()) == ("done", whole)
    truncate(tmp_path / "chunk-00002.settings.npz")  # Without the plan, it cannot be drawn again.
    with pytest.raises(qj.RunError, match=r"settings\.npz is missing, damaged"):
        qj.Run.open(tmp_path).result()
    assert qj.Run.open(tmp_path).result(partial=True) == whole[:20]


@pytest.mark.parametrize("name", ["run.json", "run.circuits.qpy"])
def test_a_damaged_file_is_named(tmp_path, name):
    qj.measure_pairs(bell(), 20, run_dir=tmp_path)
    (tmp_path / "chunk-00000.result.npz").unlink()
    truncate(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name} is missing, damaged"):
        qj.Run.open(tmp_path).result()


def test_folders_without_a_run_that_this_release_reads(tmp_path):
    with pytest.raises(ValueError, match="holds no run"):
        qj.Run.open(tmp_path / "missing")
    (tmp_path / "run.json").write_text(json.dumps({"version": 4}))
    with pytest.raises(ValueError, match="format version 4"):
        qj.Run.open(tmp_path)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_folder_opens_and_resumes(tmp_path, version, finished):
    """It holds SX on qubit 0, X on qubit 1 and a mixed qubit 2, twirled and calibrated."""
    shutil.copytree(Path(__file__).parents[1] / "stored" / f"run-{version}", tmp_path / "run")
    if version == 1 and not finished and qpy.QPY_VERSION < 18:
        pytest.skip("Version 1 stored its circuits in the newest QPY, which this Qiskit lacks.")
    if not finished:
        max((tmp_path / "run").glob("*.result.npz")).unlink()
    shadow = qj.Run.open(tmp_path / "run").result()
    assert (len(shadow), len(set(shadow.groups)), shadow.calibration.flips) == (600, 300, (0, 0, 0))
    assert qj.expectation(shadow, ["IIY", "IZI"]).value == pytest.approx([-1, -1])


def test_repeating_its_call_resumes_a_folder_of_version_1(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "run-1", tmp_path / "run")
    circuit = QuantumCircuit(3)
    circuit.sx(0)
    circuit.x(1)
    keywords = {"mixed": [2], "shots_per_setting": 2, "calibrate": 16, "run_dir": tmp_path / "run"}
    assert qj.measure_state(circuit, 600, **keywords) == qj.Run.open(tmp_path / "run").result()
    with pytest.raises(ValueError, match="holds another run"):
        qj.measure_state(circuit.inverse(), 600, **keywords)
