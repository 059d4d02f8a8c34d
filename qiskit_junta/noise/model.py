"""The result of ``learn_noise``: its terms, its exports and its file."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..common.checks import check_qubits
from ..common.display import Rows, Summarised
from ..data.clifford_layer import CliffordLayer
from ..diagnose.rotations import Rotation
from ..io.results import Fields, Saved
from ..stats.estimate import Estimate
from . import exports, wording
from .findings import NoiseFindings, Rate
from .rates import twirled_rates
from .terms import TermTable, all_terms, images_of, listed, name_of, term_of

if TYPE_CHECKING:
    from qiskit.circuit import QuantumCircuit
    from qiskit.quantum_info import PauliLindbladMap

_HIDDEN_FIELDS = {  # by their keys in a file
    "all_angles": "_angles",
    "all_rates": "_rates",
    "model_angles": "_model_angles",
    "model_rates": "_model_rates",
    "pulse_rates": "_pulse_rates",
}


class LayerNoise(NoiseFindings, Summarised, Saved):
    """The errors that follow one copy of a layer. No term is false, except with chance ``delta``.

    The exports also hold the fainter terms that make a better model, but are not claimed.

    Attributes:
        rotations: The significant coherent errors, the largest first.
        rates: The significant stochastic errors, the largest first. What a twirl makes of the
            rotations is not in them, unless angles were not measured.
        gates: Each gate's or other qubit's infidelity, the worst first, if rates were measured.
        spam: Each qubit's chance of an error in preparation or readout. It is in no other field.
        misfits: The qubits whose signal does not follow the model from depth to depth.
        saturated: Those without signal at the first depth. Their rates are least values.
        unnamed_links: Pairs of qubits that share stochastic errors whose letters are not clear.
        depths: The numbers of copies that were measured.
        num_snapshots: The shots in the record.
    """

    stored_fields = (
        *("rotations", "rates", "gates", "spam", "misfits", "saturated", "unnamed_links"),
        *("depths", "num_snapshots", "delta", "provenance"),
    )

    def angle(self, label: str, qubits: Iterable[int]) -> Estimate:
        """The angle about any Pauli on one or two qubits. If unseen, its error is infinite."""
        return self._table("angles")[term_of(label, qubits, self.num_qubits)]

    def rate(self, label: str, qubits: Iterable[int]) -> Estimate:
        """The rate of any Pauli on one or two qubits, as an equal share with ``inseparable``."""
        return self._table("rates")[term_of(label, qubits, self.num_qubits)]

    def inseparable(self, label: str, qubits: Iterable[int]) -> list[tuple[str, tuple[int, ...]]]:
        """The other terms that the layer turns this one into. Only the sum of their rates shows."""
        _, *others = images_of(term_of(label, qubits, self.num_qubits), self._layer)
        return [name_of(term) for term in others]

    def to_rows(self, *, far: bool = False) -> list[dict[str, Any]]:
        """A row for each term, with its angle and its rate, as ``pandas.DataFrame`` takes them.

        It lists the terms on one qubit, a gate or a coupler, and any others that are significant.
        With ``far``, it lists every term.
        """
        kinds: list[tuple[str, TermTable | None, tuple[Rotation | Rate, ...]]]
        kinds = [("angle", self._angles, self.rotations), ("rate", self._rates, self.rates)]
        width = self.num_qubits
        named = {kind: {term_of(t.label, t.qubits, width) for t in ts} for kind, _, ts in kinds}
        shown = all_terms(width) if far else self._near
        rows = []
        for term in sorted(set(listed(shown)).union(*named.values())):
            row: dict[str, Any] = dict(zip(("label", "qubits"), name_of(term), strict=True))
            for kind, table, _ in kinds:
                if table is not None:
                    row[kind], row[f"{kind}_std_error"] = table[term].value, table[term].std_error
                    row[f"{kind}_significant"] = term in named[kind]
            rows.append(row)
        return rows

    def to_pauli_lindblad_map(
        self, qubits: Iterable[int] | None = None, *, corrected: bool = False
    ) -> "PauliLindbladMap":
        """The noise of the twirled layer, as IBM's mitigation takes it.

        Args:
            qubits: Those of the box that the map is for, in its order. By default, all.
            corrected: Whether ``correction`` follows the layer. Otherwise the map also holds the
                rates that a twirl makes of the rotations.
        """
        self._table("rates")
        width = self.num_qubits
        qubits = check_qubits("qubits", range(width) if qubits is None else qubits, width=width)
        angles = () if corrected else self._model_angles
        twirled = [(*name, float(twirled_rates(np.array(angle)))) for *name, angle in angles]
        return exports.pauli_lindblad_map([*self._model_rates, *twirled], qubits)

    def to_circuit(self, *, twirled: bool = False) -> "QuantumCircuit":
        """The errors as gates and Aer's errors. After the ideal layer, a device's twin.

        Args:
            twirled: Whether to keep the errors of the twirl's pulses, for a twin of the twirled
                layer. With ``kind="stochastic"`` they are not measured apart, and always kept.
        """
        less = {} if twirled else {term[:2]: term[2] for term in self._pulse_rates}
        rates = [(*term[:2], term[2] - less.get(term[:2], 0)) for term in self._model_rates]
        kept = [term for term in rates if term[2] > 0]
        return exports.error_circuit(self.num_qubits, self._model_angles, kept)

    def correction(self) -> "QuantumCircuit":
        """The gates that undo the rotations, to follow the layer."""
        self._table("angles")
        return exports.error_circuit(self.num_qubits, self._model_angles, ()).inverse()

    def _table(self, name: str) -> TermTable:
        table, kind = (
            (self._angles, "coherent") if name == "angles" else (self._rates, "stochastic")
        )
        if table is None:
            raise ValueError(f"No {name} were measured. Measure with kind={kind!r} or 'both'.")
        return table

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        lists = {"rotations": self.rotations, "rates": self.rates, "gates": self.gates}
        plain = {name: [each.to_stored() for each in items] for name, items in lists.items()}
        return {"summary": wording.headline(self), **plain}

    def to_stored(self) -> Fields:
        hidden = {key: getattr(self, name) for key, name in _HIDDEN_FIELDS.items()}
        return super().to_stored() | hidden | {"layer": self._layer.to_stored()}

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        public = {name: fields[name] for name in cls.stored_fields}
        hidden = {name: fields[key] for key, name in _HIDDEN_FIELDS.items() if key in fields}
        return cls(**public, **hidden, _layer=CliffordLayer.from_stored(fields["layer"]))
