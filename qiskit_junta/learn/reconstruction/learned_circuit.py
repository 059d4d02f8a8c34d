"""The result of ``learn_circuit``."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError

from ...common.display import Rows, Summarised, and_more, counted
from ...data.labels import brief
from ...data.origin import origin_rows
from ...io.results import Fields, Saved
from ...stats.estimate import Estimate
from ...tally.consistency import Consistency

_FORMS = {
    "clifford": "Clifford circuit",
    "gates": "circuit",
    "stabilizer": "circuit for a stabilizer state",
    "clusters": "circuit for a product of clusters",
}
_SHOWN = 3
_SURELY = 0.999  # The confidence at which the headline speaks of a loss.


class LocalFidelity(NamedTuple):
    """How well a learned circuit predicts one output, cluster or generator on the held-out shots.

    Attributes:
        qubits: Ascending.
        fidelity: The chance that the truth passes a test there which the circuit always passes.
        std_error: Its standard error.
        status: ``"confirmed"``, ``"refuted"`` or ``"undecided"``.
    """

    qubits: tuple[int, ...]
    fidelity: float
    std_error: float
    status: str


@dataclass(frozen=True, eq=False, repr=False)
class LearnedCircuit(Summarised, Saved):
    """A circuit that was learned from a record, and the check of it on held-out shots.

    Attributes:
        circuit: Its qubit i stands for ``qubits[i]``. Use it only if ``passed``.
        qubits: The record's qubits, ascending.
        form: ``"clifford"`` or ``"gates"`` for a channel, ``"stabilizer"`` or ``"clusters"`` for a
            state.
        fidelity: The process or state fidelity. The ``parts`` do not tell how many of them each
            error reaches, which leaves a range. The value is its middle, and ``interval`` spans it.
        parts: A ``LocalFidelity`` for each output, cluster or generator.
        missed: The qubits of significant terms that the circuit does not explain.
        typical_error: The process infidelity to expect from shot noise in the fitted angles of one
            or two layers: an estimate, not a bound. Otherwise ``None``.
        complete: False if ``max_work`` ended the search for terms.
        num_snapshots: The shots in the record.
        num_held_out: How many of them the check took.
        provenance: Where the record came from.
        consistency: Whether the shots look like one experiment, also in the circuit's own terms.
    """

    circuit: QuantumCircuit
    qubits: tuple[int, ...]
    form: str
    fidelity: Estimate
    parts: tuple[LocalFidelity, ...]
    missed: tuple[int, ...]
    typical_error: float | None
    complete: bool
    num_snapshots: int
    num_held_out: int
    provenance: dict[str, Any]
    consistency: Consistency = field(default_factory=Consistency)

    stored_fields = (
        *("circuit", "qubits", "form", "fidelity", "parts", "missed", "typical_error"),
        *("complete", "num_snapshots", "num_held_out", "provenance", "consistency"),
    )

    @property
    def passed(self) -> bool:
        """Whether the held-out shots confirm every part, and no term is missed."""
        return not self.missed and all(part.status == "confirmed" for part in self.parts)

    @property
    def layers(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        """The pairs of qubits in each layer. Gates in a row on one pair count as one."""
        layers: list[list[tuple[int, int]]] = []
        depths = dict.fromkeys(self.qubits, 0)
        for step in self.circuit.data:
            if len(step.qubits) == 2:
                a, b = sorted(self.qubits[self.circuit.find_bit(q).index] for q in step.qubits)
                depth = max(depths[a], depths[b])
                if not depth or (a, b) not in layers[depth - 1]:
                    layers += [[]] * (depth == len(layers))
                    layers[depth].append((a, b))
                    depths[a] = depths[b] = depth + 1
        return tuple(tuple(sorted(layer)) for layer in layers)

    def to_rows(self) -> list[dict[str, object]]:
        """A row for each of ``parts``, as ``pandas.DataFrame`` takes them."""
        return [part._asdict() for part in self.parts]

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        rows = [("Fidelity", self._fidelities()), ("Lowest", self._lowest())]
        if self.qubits[-1] >= len(self.qubits):
            rows.append(
                ("Qubits", f"those of the circuit stand for {brief(self.qubits)}, in order")
            )
        if not self.passed:
            rows.append(("Next", self._advice()))
        data = f"{counted(self.num_snapshots, 'shot')}, of which {self.num_held_out:,} held out"
        if "backend" in self.provenance:
            data += f"; backend: {self.provenance['backend']}"
        rows += self.consistency.rows() + origin_rows(self.provenance)
        return self._headline(), [*rows, ("Data", data)]

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {"summary": self._headline(), "passed": self.passed, "layers": self.layers}

    def to_stored(self) -> Fields:
        return super().to_stored() | {"circuit": _to_gates(self.circuit)}

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        try:
            circuit = _from_gates(fields.pop("circuit"), len(fields["qubits"]))
        except QiskitError as error:
            raise ValueError("its circuit cannot be read") from error
        parts = tuple(LocalFidelity(*part) for part in fields.pop("parts"))
        return cls(circuit=circuit, parts=parts, **fields)

    def _headline(self) -> str:
        layers, name = self.layers, _FORMS[self.form]
        size = (
            f"{counted(sum(map(len, layers)), 'two-qubit gate')} in {counted(len(layers), 'layer')}"
        )
        if self.passed:
            width = counted(len(self.qubits), "qubit")
            return f"A {name} on {width}, with {size}. Held-out shots {self._support()}."
        if wrong := sorted(self._qubits_with("refuted").union(self.missed)):
            cause = f"at qubits {brief(wrong)} it is too deep, too noisy or has too few shots"
            return f"No circuit was found that explains the record: {cause}."
        undecided = sorted(self._qubits_with("undecided"))
        return f"Too few shots to confirm a circuit, at qubits {brief(undecided)}."

    def _support(self) -> str:
        product = np.prod([part.fidelity for part in self.parts])
        if Estimate(product, self.fidelity.std_error).interval(_SURELY)[1] >= 1:
            return "confirm it"
        loss = "noise, or gates too weak to find"
        return f"give it a fidelity of only {self._range()}: the rest is {loss}"

    def _range(self) -> str:
        whole = self.fidelity
        ends = (whole.value - whole.below, whole.value + whole.above)
        return " to ".join(dict.fromkeys(f"{end:.3f}" for end in ends))

    def _qubits_with(self, status: str) -> set[int]:
        return {qubit for part in self.parts if part.status == status for qubit in part.qubits}

    def _fidelities(self) -> str:
        mean = np.mean([part.fidelity for part in self.parts])
        lines = [
            f"{self._range()} +- {self.fidelity.std_error:.3f} on held-out shots; "
            f"the mean of its {counted(len(self.parts), 'part')} is {mean:.3f}"
        ]
        if self.passed and self.typical_error is not None:
            lines.append(f"shot noise in the fitted gates costs about {self.typical_error:.2g}")
        return "\n".join(lines)

    def _lowest(self) -> str:
        lowest = sorted(self.parts, key=lambda part: part.fidelity)[:_SHOWN]
        noun = "output" if self._is_channel else "on"
        lines = (f"{noun} {brief(p.qubits)}: {p.fidelity:.3f} +- {p.std_error:.3f}" for p in lowest)
        return "\n".join(and_more(lines, len(self.parts)))

    @property
    def _is_channel(self) -> bool:
        return self.form in ("clifford", "gates")

    def _advice(self) -> str:
        if self._is_channel:
            advice = "take more shots, or measure the circuit two layers at a time"
        else:
            advice = "take more shots, or see what the state is like with learn_clusters"
        if not self.complete:
            advice += "; max_work ended the search for terms, so raise that too"
        return f"the circuit is only the best that was found: {advice}"


def _to_gates(circuit: QuantumCircuit) -> list[tuple[str, list[int], np.ndarray]]:
    """Each gate's name, its qubits, and its angles or its matrix as real numbers."""
    return [
        (
            step.name,
            [circuit.find_bit(qubit).index for qubit in step.qubits],
            np.ravel(step.operation.params).view(float),
        )
        for step in circuit.data
    ]


def _from_gates(
    gates: tuple[tuple[str, tuple[int, ...], np.ndarray], ...], width: int
) -> QuantumCircuit:
    circuit, standard = QuantumCircuit(width), get_standard_gate_name_mapping()
    for name, qubits, numbers in gates:
        if name == "unitary":
            circuit.append(UnitaryGate(numbers.view(complex).reshape(2 ** len(qubits), -1)), qubits)
        else:
            circuit.append(standard[name].base_class(*numbers.tolist()), qubits)
    return circuit
