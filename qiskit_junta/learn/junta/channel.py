"""Learning channels from their Choi states (Theorem 5)."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Choi, DensityMatrix

from ...common.checks import check_count
from ...common.display import Rows
from ...data.labels import brief
from ...data.record import expect
from ...data.records import ChannelShadow
from ...io.results import Fields
from ...paulis.kinds import Kind, channel_kind
from ...paulis.spectrum import PauliSpectrum
from ...paulis.states import to_choi
from ...paulis.table import PauliTable
from ...search.driver import Search
from ...search.families import MINUTE, Space
from ...search.scan import to_spectrum
from ...search.steps import Step
from ...search.sweep import Hits, Sweeper
from ...stats.estimate import Estimate
from ..models.arguments import check_readout
from ..models.bitstrings import as_strings
from ..models.sparse_table import SparseTable
from ..synthesis.channels import channel_circuit
from . import responses, wording
from .influences import dense_influences
from .model import JuntaModel
from .outputs import OutputPauli, output_paulis
from .pipeline import Question, fit

if TYPE_CHECKING:
    from dask.distributed import Client

_MAX_BASELINE_TERMS = 2**24


class JuntaChannel(JuntaModel):
    """A channel whose outputs depend on a few inputs.

    ``JuntaModel`` lists the fields, among them ``error_bound`` and ``unexplained``. The bound is
    on D, the l2 distance between the Pauli values of the Choi states. Theorem 5's metric, 2^n
    times their squared Frobenius distance for n inputs, is D^2 / 2 for one output.
    """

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
        """The CPTP map from ``inputs`` to ``outputs``, in Qiskit's normalisation."""
        return to_choi(self.values, len(self.outputs))

    def marginal(self, inputs: Iterable[int]) -> Choi:
        """The CPTP map from any few inputs, the first as subsystem 0, with the others mixed."""
        return to_choi(self._marginal(inputs), len(self.outputs))

    @property
    def influences(self) -> dict[int, Estimate]:
        """Each relevant input's influence on the output that it affects most, from 0 to 3.

        See ``influences_on``.
        """
        by_output = [self.influences_on(output) for output in self.outputs]
        return {
            qubit: max((found[qubit] for found in by_output), key=lambda estimate: estimate.value)
            for qubit in self.inputs
        }

    def influences_on(self, output: int) -> dict[int, Estimate]:
        """For each relevant input, the sum of Tr(rho P)^2 over its terms with this one output.

        For a Boolean function that is the chance that flipping the input flips the output. For a
        perfect wire it is 3. Only terms that the plan measures count.
        """
        if output not in self.outputs:
            raise ValueError(f"The outputs are {brief(self.outputs)}, not {output!r}.")
        return dict(zip(self.inputs, self._influences[self.outputs.index(output)], strict=True))

    @cached_property
    def output_paulis(self) -> dict[str, OutputPauli]:
        """For each Pauli on the outputs, the sum of squares ``held`` and an ``error_bound``.

        The squares of the true terms with one output Pauli sum to at most 1. The bound is on the
        l2 error of all those terms, on all inputs, and it needs no promise.
        """
        return output_paulis(self._table, self.marginal_bound)

    @property
    def transition_matrix(self) -> np.ndarray:
        """Entry [x, y] is the chance of reading y on ``outputs`` after x on ``inputs``."""
        return responses.transition_matrix(self._table)

    @property
    def truth_table(self) -> np.ndarray:
        """The likeliest output for each x, whose least significant bit is the first input."""
        return self.transition_matrix.argmax(axis=1)

    def predict(self, bits: Any) -> float | np.ndarray:
        """The chance that the one output reads 1 after classical inputs.

        Args:
            bits: A table of 0 and 1 with a column for each of the record's inputs, ascending. One
                row, or a bitstring with the lowest input rightmost, gives one number.
        """
        if len(self.outputs) > 1:
            raise ValueError(
                f"predict needs one output, but there are {len(self.outputs)}. Use evolve, or "
                "learn from record.select(outputs=[...])."
            )
        samples, single = as_strings(bits, self.num_inputs)
        ranks = np.argsort(np.argsort(self.labels[: self.num_inputs]))
        chances = responses.chances_of_one(self._table, samples.bits[:, ranks])
        return float(chances[0]) if single else chances

    def evolve(self, state: Any) -> DensityMatrix:
        """The output for an input state, on ``inputs`` or on all of the record's.

        Args:
            state: A product state of any width, as a string of 0, 1, +, -, r and l or as a list of
                one-qubit states; or any state or circuit that fits in a matrix. The lowest input is
                subsystem 0: first in a list, and rightmost in a string.

        Raises:
            ValueError: If the state needs a basis that the plan never prepares, as "+" does under
                ``classical_plan``.
        """
        if responses.is_product(state):
            factors = responses.one_qubit_values(state)
            places = self._places(len(factors))
            self._check_prepared(abs(factors) > responses.ROUNDING)
            return responses.product_output(self._table, factors[places])
        matrix = responses.as_input_state(state)
        places = self._places(len(matrix).bit_length() - 1)
        if self._unmeasured:
            self._check_prepared(responses.factors_used(matrix))
        return responses.general_output(self.choi, matrix, places)

    def to_circuit(self, *, boolean: bool | None = None) -> QuantumCircuit:
        """A circuit with a qubit for each of ``inputs``, then of ``outputs``, and then ancillas.

        All but the inputs start in 0, and all but the outputs are discarded.

        Args:
            boolean: True gives ``truth_table`` as multi-controlled X gates, and False the model
                with all its noise. By default, the first if the data agree with that table.
        """
        return channel_circuit(self._table, self.transition_matrix, boolean, self.delta)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        influences = [(qubit, e.value, e.std_error) for qubit, e in self.influences.items()]
        own = {"inputs": self.inputs, "outputs": self.outputs, "influences": influences}
        return own | {"prediction_bound": self.prediction_bound} | super().highlights()

    @cached_property
    def _influences(self) -> Estimate:
        if isinstance(self._table, SparseTable):
            assert self._table.influences is not None
            return self._table.influences
        return dense_influences(self._table, self.num_inputs, self._unmeasured_factors)

    def _places(self, width: int) -> list[int]:
        """Where the relevant inputs stand in a state of this many qubits."""
        everyone = sorted(self.labels[: self.num_inputs])
        if width == len(self.inputs):
            return list(range(width))
        if width == len(everyone):
            return [everyone.index(qubit) for qubit in self.inputs]
        raise ValueError(
            f"The state has {width} qubits. Give the {len(self.inputs)} relevant inputs "
            f"({brief(self.inputs)}) or all {len(everyone)}."
        )

    def _check_prepared(self, used: np.ndarray) -> None:
        """Refuse an input state, given which of X, Y and Z its terms have on each qubit."""
        everyone = np.argsort(self.labels[: self.num_inputs])
        columns = everyone if len(used) == len(everyone) else self.columns[len(self.outputs) :]
        self._check_measured(PauliTable.singles(columns)[used.ravel()])

    def _details(self) -> Rows:
        return wording.channel_rows(self, self.outputs, self.influences, self.output_paulis)

    @classmethod
    def _kind_in(cls, fields: Fields) -> Kind:
        return channel_kind(len(fields["labels"]) - fields["num_inputs"])


def learn_channel(
    record: ChannelShadow,
    k: int | None = None,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    method: str = "refit",
    max_work: float = MINUTE,
    executor: "Client | None" = None,
) -> JuntaChannel:
    """Find the inputs on which the outputs depend, and learn the channel on them.

    Args:
        record: The record from ``measure_channel``.
        k: A promise that at most this many inputs matter. ``None`` takes all that have evidence.
            From 4 inputs on, the model is sparse wherever that is the more accurate.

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
    record = expect(record, ChannelShadow)
    question = Question(k, delta, min_effect, method, max_work, executor)
    return fit(JuntaChannel, record, question)


def learn_low_degree(record: ChannelShadow, degree: int) -> PauliSpectrum:
    """The baseline of Nadimpalli et al.: every term on an output and up to ``degree`` inputs.

    Nothing is thresholded, so the noise of all n^degree terms adds up in D^2. Terms whose estimate
    is exactly 0 are omitted.
    """
    record, degree = expect(record, ChannelShadow), check_count("degree", degree, least=0)
    check_readout(record)
    space = Space.of(record)
    families = [space.family(stage) for stage in space.rising(degree, start=0)]
    size = sum(family.size for family in families)
    if size > _MAX_BASELINE_TERMS:
        raise ValueError(f"That is {size:,} terms, above the limit of {_MAX_BASELINE_TERMS:,}.")
    search = Search.over(Sweeper(record), 1, math.inf)
    hits = search.in_turn(Step(family, exponent=0) for family in families)
    return to_spectrum(record, Hits.join(list(hits)))
