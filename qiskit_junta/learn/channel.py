"""Learning channels from their Choi states (Theorem 5)."""

from functools import cached_property
from typing import Any

import numpy as np
from qiskit.quantum_info import Choi, DensityMatrix, partial_trace

from ..common.checks import check_count
from ..common.display import Rows
from ..data.record import brief, expect
from ..data.records import ChannelShadow
from ..estimate.expectation import Estimate
from ..estimate.families import MINUTE, Space
from ..estimate.marginal import MAX_QUBITS
from ..estimate.scan import to_spectrum
from ..estimate.spectrum import PauliSpectrum
from ..estimate.states import as_density_matrix
from ..estimate.sweep import Hits, Sweeper
from ..estimate.transforms import to_matrix
from .arguments import check_alive
from .fit import Question, fit
from .kinds import Kind, channel_kind
from .model import JuntaModel

_MAX_BASELINE_TERMS = 2**24


class JuntaChannel(JuntaModel):
    """A CPTP map whose outputs depend on a few inputs.

    ``JuntaModel`` lists the fields, among them ``error_bound`` and ``unexplained``. The bound is
    on D, the l2 distance between the Pauli values of the Choi states.
    """

    @property
    def kind(self) -> Kind:
        """A channel."""
        return channel_kind(len(self.labels) - self.num_inputs)

    @property
    def inputs(self) -> tuple[int, ...]:
        """The relevant inputs, ascending."""
        return self.support

    @property
    def outputs(self) -> tuple[int, ...]:
        """The outputs, ascending."""
        return tuple(sorted(self.labels[self.num_inputs :]))

    @cached_property
    def choi(self) -> Choi:
        """The map from ``inputs`` to ``outputs``, in Qiskit's normalisation."""
        dims = [(2,) * len(qubits) or (1,) for qubits in (self.inputs, self.outputs)]
        return Choi(to_matrix(self.values) * 2 ** len(self.inputs), *dims)

    @property
    def influences(self) -> dict[int, Estimate]:
        """For each relevant input, the sum of Tr(rho P)^2 over the Paulis that touch it.

        For a Boolean function that is the chance that flipping the input flips the output.
        """
        influences, most = {}, 4 ** len(self.outputs) - 1
        for place, qubit in enumerate(self.inputs, len(self.outputs)):
            touches = np.arange(len(self.values)) // 4**place % 4 > 0
            values, variances = self.values[touches], self.std_errors[touches] ** 2
            # Each square without its noise's share; the model's, where too few snapshots match.
            squares = self.estimates[touches] ** 2 - variances
            value = float(np.where(variances < 0.01, squares, values**2).sum().clip(0, most))
            # The spread of the unbiased estimate, which also covers terms that the model lacks.
            variance = variances @ (4 * values**2 + 2 * variances)
            variance += 4 * value**2 * (self.readout_errors @ self.readout_errors)
            influences[qubit] = Estimate(value, min(float(np.sqrt(variance)), most / 2))
        return influences

    @property
    def transition_matrix(self) -> np.ndarray:
        """Entry [x, y] is the chance of reading y on ``outputs`` after x on ``inputs``."""
        return self.choi.data.diagonal().real.clip(0).reshape(-1, 2 ** len(self.outputs))

    @property
    def truth_table(self) -> np.ndarray:
        """The likeliest output for each x, whose least significant bit is the first input."""
        return self.transition_matrix.argmax(axis=1)

    def evolve(self, state: Any) -> DensityMatrix:
        """The output for a bitstring, state or circuit, on ``inputs`` or on all of the record's.

        Either way the lowest input is subsystem 0, and rightmost in a bitstring.
        """
        everyone, relevant = sorted(self.labels[: self.num_inputs]), self.inputs
        if isinstance(state, str) and set(state) - set("01+-rl"):
            raise ValueError(f"{state!r} is not a string of 0, 1, +, -, r and l.")
        matrix = None if isinstance(state, str) else as_density_matrix(state, MAX_QUBITS + 2)
        width = len(state) if matrix is None else len(matrix).bit_length() - 1
        if width not in (len(everyone), len(relevant)):
            raise ValueError(
                f"The state has {width} qubits. Give the {len(relevant)} relevant inputs "
                f"({brief(relevant)}) or all {len(everyone)}."
            )
        others = [i for i, q in enumerate(everyone) if q not in relevant and width > len(relevant)]
        if not relevant:
            return DensityMatrix(self.choi.data)
        if matrix is None:
            kept = [letter for i, letter in enumerate(reversed(state)) if i not in others]
            matrix = DensityMatrix.from_label("".join(reversed(kept))).data
        elif others:
            matrix = partial_trace(matrix, others).data
        blocks = self.choi.data.reshape(len(matrix), -1, len(matrix), 2 ** len(self.outputs))
        return DensityMatrix(np.einsum("ij,iajb->ab", matrix, blocks))

    def highlights(self) -> dict[str, Any]:
        """Plain values for other programs."""
        influences = [(qubit, e.value, e.std_error) for qubit, e in self.influences.items()]
        own = {"inputs": self.inputs, "outputs": self.outputs, "influences": influences}
        return own | super().highlights()

    def _details(self) -> Rows:
        lines = [
            f"input {q}: {e.value:.4f} +- {e.std_error:.4f}" for q, e in self.influences.items()
        ]
        rows = [("Outputs", brief(self.outputs)), ("Influences", "\n".join(lines) or "none")]
        if len(self.unexplained):
            weight = np.sum(self.unexplained.values**2)
            rows.append(("Left out", f"the unexplained terms add about {weight:.3g} to D^2"))
        return rows


def learn_channel(
    shadow: ChannelShadow,
    k: int | None = None,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    method: str = "refit",
    max_work: float = MINUTE,
    executor: Any = None,
) -> JuntaChannel:
    """Find the inputs on which the outputs depend, and learn the channel on them.

    Args:
        shadow: The record from ``measure_channel``.
        k: The most relevant inputs; with the outputs, up to 10. ``None`` takes all with evidence.

    The other arguments are those of ``learn_junta_state``.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_channel
    >>> circuit = QuantumCircuit(11)
    >>> _ = circuit.ccx(2, 5, 10)
    >>> record = measure_channel(circuit, 5000, inputs=range(10), outputs=[10], seed=1)
    >>> channel = learn_channel(record)
    >>> channel.inputs, channel.truth_table
    ((2, 5), array([0, 0, 0, 1]))
    """
    record = expect(shadow, ChannelShadow)
    question = Question(k, delta, min_effect, method, max_work, executor)
    return fit(JuntaChannel, record, question)


def learn_low_degree(shadow: ChannelShadow, degree: int) -> PauliSpectrum:
    """The baseline of Nadimpalli et al.: every term on an output and up to ``degree`` inputs.

    Nothing is thresholded, so the noise of all n^degree terms adds up in D^2. Terms whose estimate
    is exactly 0 are omitted.
    """
    record, degree = expect(shadow, ChannelShadow), check_count("degree", degree, least=0)
    check_alive(record)
    space = Space.of(record)
    families = [space.family(stage) for stage in space.rising(degree, start=0)]
    if (size := sum(family.size for family in families)) > _MAX_BASELINE_TERMS:
        raise ValueError(f"That is {size:,} terms, above the limit of {_MAX_BASELINE_TERMS:,}.")
    sweeper = Sweeper(record)
    hits = [block.hits for family in families for block in sweeper.sweep(family, 0.0)]
    return to_spectrum(record, Hits.join(hits))
