"""The ``collect`` command on a run whose jobs are with the stand-in for IBM's service."""

import numpy as np
import pytest

import qiskit_junta as qj
from qiskit_junta.cli import main
from tests.measure.service import Service, submit


@pytest.fixture
def service(tmp_path, monkeypatch):
    """The saved account, which has deleted the second of the two jobs of the run in ``run``."""
    monkeypatch.chdir(tmp_path)

    class SavedAccount(Service):
        def __init__(self):
            super().__init__(tmp_path / "ibm")

    monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", SavedAccount)
    service = SavedAccount()
    submit(service, "run")
    (service.folder / f"{service.ids()[1]}.json").unlink()
    return service


@pytest.mark.parametrize("options", [[], ["--resubmit"]])
def test_a_job_that_is_not_found_is_not_paid_for_again_unasked(service, tmp_path, capsys, options):
    jobs = service.ids()
    assert main(["collect", "run", *options, "-o", "shadow.npz"]) == 1
    assert "not found with this account" in capsys.readouterr().err
    assert service.ids() == jobs
    assert not (tmp_path / "shadow.npz").exists()


def test_resubmit_not_found_sends_the_missing_chunk_once(service, tmp_path):
    (kept,) = service.ids()
    settings = sorted((tmp_path / "run").glob("*.settings.npz"))
    readout = np.vstack([np.load(file)["readout"] for file in settings])
    for _ in range(2):  # The second time, nothing is missing.
        assert main(["collect", "run", "--resubmit-not-found", "-o", "shadow.npz", "--force"]) == 0
        assert len(service.ids()) == 2
        assert service.ids()[0] == kept

    results = [service.job(job_id).result()[0].data.junta for job_id in service.ids()]
    untwirled = np.vstack([bits.to_bool_array(order="little")[:, 0] for bits in results])
    untwirled = untwirled ^ (readout & 1)
    shadow = qj.load_shadow("shadow.npz")
    np.testing.assert_array_equal(shadow.bases, readout >> 1)
    np.testing.assert_array_equal(shadow.bits, untwirled)
