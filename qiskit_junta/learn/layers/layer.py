"""Learning every output of a layer from one record (Theorem 5, for all outputs at once)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from qiskit.quantum_info import Choi

from ...common.checks import check_count
from ...common.display import Rows, Summarised
from ...data.labels import brief
from ...data.record import expect
from ...data.records import ChannelShadow
from ...estimate.influence import WHOLE
from ...io.results import Fields, Saved
from ...paulis.kinds import channel_kind
from ...paulis.spectrum import PauliSpectrum
from ...paulis.states import to_choi
from ...search.families import MINUTE
from ...search.scan import to_spectrum
from ...stats.estimate import Estimate
from ...stats.shares import LAYER
from ...stats.tails import tail_exponent
from ...tally.marginal import Marginal
from ...tally.readout import check_alive, dead_qubits
from ..junta.channel import JuntaChannel, learn_channel
from ..models.arguments import check_search
from ..models.report import Report, Reported
from ..models.report_wording import nothing_found, report_rows
from ..refit.model_average import refit
from .cones import find_cones

if TYPE_CHECKING:
    from dask.distributed import Client
_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class Layer(Reported, Summarised, Saved):
    """Which inputs each output depends on, and how strongly.

    An input's *influence* on an output is the sum of Tr(rho P)^2 over the Choi state's terms on
    that output that touch it: 3 for a perfect wire. Tables have a row for each of ``outputs`` and a
    column for each of ``inputs``.

    Attributes:
        seen: The table of which dependences are significant.
        influences: An ``Estimate`` of tables. Where nothing is seen the value is 0, and the error
            is half of the upper limit.
        upper_limits: No influence is above its entry, except with chance ``delta``.
        terms: The significant terms, the strongest evidence first.
        record: The record, which ``channel`` needs. It is not saved.
    """

    _report: Report
    seen: np.ndarray
    influences: Estimate
    upper_limits: np.ndarray
    terms: PauliSpectrum
    record: ChannelShadow | None = None

    stored_fields = ("seen", "influences", "upper_limits", "terms")

    @property
    def inputs(self) -> tuple[int, ...]:
        """The record's inputs, ascending."""
        return tuple(sorted(self.labels[: self.num_inputs]))

    @property
    def outputs(self) -> tuple[int, ...]:
        """The record's outputs, ascending."""
        return tuple(sorted(self.labels[self.num_inputs :]))

    def inputs_of(self, output: int) -> tuple[int, ...]:
        """The inputs on which this output is seen to depend, ascending."""
        if check_count("output", output, least=0) not in self.outputs:
            raise ValueError(f"{output} is not among the outputs, which are {brief(self.outputs)}.")
        return tuple(np.compress(self.seen[self.outputs.index(output)], self.inputs).tolist())

    def channel(self, output: int, record: ChannelShadow | None = None) -> JuntaChannel:
        """The channel from ``inputs_of(output)`` to that output.

        A layer that was read from a file needs its ``record`` again.
        """
        inputs = self.inputs_of(output)
        part = self._shots(record, "channel(output, record)").select(
            inputs=inputs or self.inputs[:1], outputs=[output]
        )
        share = 10 ** -math.ceil(math.log10(len(self.outputs)))  # A round part for each output.
        return learn_channel(part, len(inputs), delta=share * self.delta)

    def marginal(
        self, inputs: Iterable[int], outputs: Iterable[int], record: ChannelShadow | None = None
    ) -> Choi:
        """The CPTP map from a few inputs to a few outputs, with the other inputs mixed.

        The first of each is subsystem 0. A layer that was read from a file needs its ``record``.
        """
        record = self._shots(record, "marginal(inputs, outputs, record)")
        part = record.select(inputs=inputs, outputs=outputs)
        columns = [*range(part.num_inputs, part.num_qubits), *range(part.num_inputs)]
        check_alive(part, np.array(columns))
        return to_choi(refit(Marginal(part, columns)), len(part.outputs))

    def _shots(self, record: ChannelShadow | None, call: str) -> ChannelShadow:
        if record is not None:
            return expect(record, ChannelShadow)
        if self.record is None:
            raise ValueError(f"A saved layer holds no shots. Call {call}.")
        return self.record

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        cones = {str(output): self.inputs_of(output) for output in self.outputs}
        return {"summary": self.summary()[0], "inputs_of": cones}

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        sizes, kind = self.seen.sum(axis=1), channel_kind(1)
        counts = " to ".join(map(str, sorted({sizes.min(), sizes.max()})))
        headline = (
            f"Each of {len(self.outputs)} outputs is seen to depend on {counts} "
            f"of {self.num_inputs} inputs."
        )
        if not sizes.any():
            headline = nothing_found(self._report, kind, "dependence")
        rows = [
            ("Widest", self._widest()),
            ("Weakest", self._weakest()),
            ("Unseen", self._unseen()),
        ]
        if not self.complete:
            rows.append(("Cut short", "max_work ended the search for some outputs' inputs"))
        shared = dict(report_rows(self._report, kind))
        first_scan, *_ = shared["Checked"].splitlines()
        shared["Checked"] = f"{first_scan}\nheavier terms: around the inputs found, and as needed"
        return headline, [row for row in rows if row[1]] + list(shared.items())

    def _widest(self) -> str:
        sizes = self.seen.sum(axis=1)
        rows = [row for row in np.argsort(-sizes, kind="stable")[:_SHOWN] if sizes[row]]
        outputs = [self.outputs[row] for row in rows]
        return "\n".join(f"output {q}: inputs {brief(self.inputs_of(q))}" for q in outputs)

    def _weakest(self) -> str:
        values, errors = self.influences.value, self.influences.std_error
        places = np.argwhere(self.seen)[np.argsort(values[self.seen], kind="stable")[: _SHOWN // 2]]
        return "\n".join(
            f"input {self.inputs[column]} on output {self.outputs[row]}: influence "
            f"{values[row, column]:.3f} +- {errors[row, column]:.3f} (a perfect wire has 3)"
            for row, column in places
        )

    def _unseen(self) -> str:
        limits = self.upper_limits[~self.seen]
        if not len(limits):
            return ""
        return f"other influences are at most {limits.max():.2g} (median {np.median(limits):.2g})"

    def to_stored(self) -> Fields:
        return self._report.to_stored() | super().to_stored()

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(Report.from_stored(fields), **{name: fields[name] for name in cls.stored_fields})


def learn_layer(
    record: ChannelShadow,
    *,
    delta: float = 0.01,
    max_work: float = MINUTE / 10,
    executor: "Client | None" = None,
) -> Layer:
    """For every output at once, find the inputs that it depends on.

    Args:
        record: The record from ``measure_channel``, with any number of outputs.
        delta: The chance that any dependence in the whole layer is false, or any limit too low.
        max_work: The limit on operations for outputs whose inputs show only in heavy terms. The
            default is about six seconds on two cores. If many outputs are like that, the search
            ends once a tenth of it has shown nothing.
        executor: A Dask client to spread the scans over; by default, all local cores.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_channel
    >>> circuit = QuantumCircuit(30)
    >>> _ = circuit.cx(4, 21)
    >>> record = measure_channel(circuit, 5000, inputs=range(30), outputs=range(30), seed=1)
    >>> layer = learn_layer(record)
    >>> layer.inputs_of(21), layer.inputs_of(22)
    ((4, 21), (22,))
    """
    record = expect(record, ChannelShadow)
    check_search(delta, 0, max_work)
    if len(dead_qubits(record)) == len(record.outputs):
        raise ValueError(
            "There is nothing to learn: the calibration shows no signal on any output."
        )
    found = find_cones(record, LAYER.dependences * delta, max_work, executor)

    shape = len(record.outputs), record.num_inputs
    seen, values, limits = np.zeros(shape, bool), np.zeros(shape), np.full(shape, WHOLE)
    errors, below, above = limits / 2, np.zeros(shape), np.zeros(shape)
    count = len(found.cones) + sum(map(len, found.cones.values()))
    exponent = tail_exponent(count, LAYER.upper_limits * delta)
    for output, squares in found.squares.items():
        row, cone = output - record.num_inputs, list(found.cones[output])
        limits[row] = squares.unexplained(exponent)
        errors[row] = limits[row] / 2
        seen[row, cone] = True
        values[row, cone], errors[row, cone] = (
            squares.influences.value,
            squares.influences.std_error,
        )
        below[row, cone], above[row, cone] = squares.sums.below, squares.sums.above
        reach = squares.sums.above + np.sqrt(2 * exponent) * squares.sums.std_error
        limits[row, cone] += values[row, cone] + reach

    report = Report.of(
        record,
        num_groups=found.num_groups,
        delta=float(delta),
        min_effect=0.0,
        checked_weight=1,
        complete=found.complete,
        coverage=found.coverage,
    )
    ascending = np.ix_(np.argsort(record.outputs), np.argsort(record.inputs))
    return Layer(
        _report=report,
        seen=seen[ascending],
        influences=Estimate(values, errors, below, above)[ascending],
        upper_limits=limits[ascending].clip(max=WHOLE),
        terms=to_spectrum(record, found.hits),
        record=record,
    )
