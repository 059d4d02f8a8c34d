"""What all results have in common: JSON, HTML and pictures."""

import html
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_junta as qj
from tests.channels import near_junta
from tests.reference import pauli_state, planted, planted_bits

STORED = Path(__file__).parent / "stored"


def make_results():
    shadow = planted({(1, 3): DensityMatrix.from_label("r0"), (4,): pauli_state("X", 0.5)}, 5, 3000)
    circuit, inputs, output = qj.qac0.and_circuit(2)
    record = qj.measure_channel(circuit, 5000, inputs=inputs, outputs=[output], seed=1)
    ideal, faulty = QuantumCircuit(2), QuantumCircuit(2)
    faulty.ry(0.4, 1)
    layer = qj.measure_channel(faulty, 5000, inputs=[0, 1], outputs=[0, 1], seed=1)
    address, address_inputs, address_output = qj.qac0.address_circuit(2)
    ends = {"inputs": address_inputs, "outputs": [address_output], "plan": qj.classical_plan()}
    return {
        "clusters": qj.learn_clusters(planted({(0, 2): pauli_state("YX")}, 3, 3000)),
        "layer": qj.learn_layer(layer),
        "comparison": qj.compare(layer, ideal),
        "circuit": qj.learn_circuit(layer),
        "sparse": qj.learn_channel(qj.measure_channel(address, 2000, seed=1, **ends)),
        "state": qj.learn_junta_state(shadow, 2),
        "paper": qj.learn_junta_state(shadow, 1, method="paper"),
        "empty": qj.learn_junta_state(planted({}, 5, 10)),
        "distribution": qj.learn_junta_distribution(planted_bits([0.9, 0.1], [2], 4, 1000, 0)),
        "channel": qj.learn_channel(record),
        "spectrum": qj.scan(shadow, 2),
        "correlations": qj.correlations(shadow[:20]),
        "certificate": qj.certify_junta(shadow, 1, 0.2),
        "budget": qj.budget("state", 20, 3, 0.1),
        "estimate": qj.expectation(shadow, ["IYIZI", "XIIII"]),
    }


@pytest.fixture(scope="module")
def results():
    return make_results()


def test_every_result_survives_json(results, tmp_path):
    for result in results.values():
        result.save(tmp_path / "result.json")
        loaded = qj.load_result(tmp_path / "result.json")
        assert type(loaded) is type(result)
        assert (loaded.to_json(), repr(loaded)) == (result.to_json(), repr(result))


def load_stored(version, folder):
    loaded = {}
    for name, document in json.loads((STORED / f"results-{version}.json").read_text()).items():
        (folder / "result.json").write_text(json.dumps(document))
        loaded[name] = qj.load_result(folder / "result.json")
        assert repr(loaded[name])
    return loaded


def test_the_kinds_of_result_that_came_with_version_2_still_open(tmp_path):
    loaded = load_stored(2, tmp_path)
    assert [link.name for link in loaded["clusters"].links] == ["X0 Y2"]
    assert loaded["layer"].inputs_of(1) == (1,)
    (rotation,) = loaded["comparison"].rotations
    assert (rotation.label, rotation.qubits) == ("Y", (1,))
    assert rotation.angle == pytest.approx(0.4, abs=5 * rotation.std_error)
    assert loaded["sparse"].is_sparse
    assert loaded["sparse"].predict("0010" + "01") == pytest.approx(1, abs=0.1)


def test_the_kinds_of_result_that_came_with_version_3_still_open(tmp_path):
    loaded = load_stored(3, tmp_path)
    assert loaded["circuit"].circuit.num_qubits == 2
    assert [each.value for each in loaded["fit"].parameters.values()] == pytest.approx([0.7], 0.1)
    assert [term.name for term in loaded["hamiltonian"].terms] == ["Z0 Z1"]
    assert {each.bits for each in loaded["mechanisms"].mechanisms} == {(1,), (0, 2, 3)}
    assert [(each.label, each.qubits) for each in loaded["noise"].rotations] == [("Z", (1,))]


def test_a_twirled_record_of_version_3_still_opens():
    record = qj.load_record(STORED / "record-3.npz")
    assert (len(record), record.design.repeats, record.design.shared) == (200, 10, ("twirl",))
    assert record.calibration.num_qubits == 2
    both_z = record.bits[(record.bases == 2).all(axis=1)]
    assert (both_z[:, 0] == both_z[:, 1]).mean() > 0.7  # A Bell pair.


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_results_still_open(tmp_path, version):
    loaded = load_stored(version, tmp_path)
    assert loaded["state"].expectation("IYIZI") == pytest.approx(1, abs=0.02)
    assert loaded["state"].unexplained[0][:2] == ("X", (4,))
    assert loaded["channel"].truth_table.tolist() == [0, 0, 0, 1]
    assert loaded["distribution"].support == (2,)
    assert loaded["certificate"].verdict == "far"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "version 4"),
        (lambda text: text.replace('"type": "Budget"', '"type": "load_shadow"'), "not a kind"),
        (lambda text: "[]", "not a saved result"),
        (lambda text: text.replace('"epsilon": 0.1', '"epsilon": null'), "damaged"),
    ],
)
def test_other_files_are_refused(results, tmp_path, change, message):
    (tmp_path / "result.json").write_text(change(results["budget"].to_json()))
    with pytest.raises(ValueError, match=message):
        qj.load_result(tmp_path / "result.json")


def test_a_field_of_the_wrong_type_is_named_at_any_depth(tmp_path):
    document = json.loads((STORED / "results-3.json").read_text())["fit"]
    document["result"]["verdict"]["check"]["qubits"] = ["0"]
    (tmp_path / "result.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged: its field qubits is of the wrong type"):
        qj.load_result(tmp_path / "result.json")


def test_html_starts_with_the_headline(results):
    for name in results.keys() - {"estimate"}:
        headline = html.escape(str(results[name]).splitlines()[0])
        assert f"<strong>{headline}</strong>" in results[name]._repr_html_()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["state", "empty", "distribution", "channel"])
def test_overviews_draw_without_warnings(results, tmp_path, name):
    figure = qj.plot.overview(results[name])
    figure.savefig(tmp_path / "figure.png", dpi=40)
    assert len(figure.axes) == 3 + (name in ("channel", "state"))
    assert not plt.get_fignums()


@pytest.mark.parametrize("device", [None, FakeManilaV2(), "fake_manila", [(0, 1), (1, 2), (3, 4)]])
def test_relevance_marks_each_kind_of_qubit(results, device):
    ax = qj.plot.relevance(results["state"], coupling_map=device).axes[0]
    sizes = {marks.get_label(): len(marks.get_offsets()) for marks in ax.collections}
    assert (sizes["no evidence"], sizes["left out"], sizes["in the support"]) == (2, 1, 2)
    assert [text.get_text() for text in ax.texts] == ["1", "3", "4"]


def test_plots_show_the_results_numbers_on_the_callers_axes(results):
    figure = plt.Figure()
    first, second, third = figure.subplots(3)
    assert qj.plot.spectrum(results["spectrum"], ax=first) is figure
    assert [bar.get_width() for bar in first.patches] == pytest.approx(results["spectrum"].values)
    qj.plot.model(results["distribution"], ax=second)
    assert [bar.get_height() for bar in second.patches] == list(
        results["distribution"].probabilities
    )
    qj.plot.error_curve([10, 100], {"a $b$": [[1, 2, 6], [3, 4, 9]]}, ax=third)
    assert np.array_equal(third.lines[0].get_ydata(), [2, 4])


def test_the_light_cone_marks_dropped_gates():
    circuit, inputs, (output,) = near_junta()
    ax = qj.plot.light_cone(qj.qac0.analyze(circuit, inputs, output).truncate(3)).axes[0]
    assert ax.get_title() == "The output sees 3 of 100 inputs"
    assert sum(line.get_linestyle() == "--" and len(line.get_xdata()) > 0 for line in ax.lines) == 1


def test_a_plot_names_what_it_can_show(results):
    for plot in (qj.plot.relevance, qj.plot.overview, qj.plot.influences, qj.plot.light_cone):
        with pytest.raises(ValueError, match="not a Budget"):
            plot(results["budget"])
