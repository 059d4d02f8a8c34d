"""Drawing the snapshots of a whole circuit from its simulated parts."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from threadpoolctl import ThreadpoolController

from ..common.parallel import thread_map
from .ends import Ends
from .lone import Tables, zero_odds
from .noise import Noise
from .operations import Declined
from .parts import split
from .routes import simulate
from .wiring import Wiring

_MAX_BYTES = 2**30  # of all the simulated parts together


class DirectSampler:
    """A circuit that has been simulated once. Get one from ``direct_sampler``.

    Attributes:
        method: The routes that its parts took, such as ``"product + statevector"``.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        prepared: Sequence[int],
        measured: Sequence[int],
        mixed: Sequence[int],
        noise: Noise | None,
        bell: bool,
    ):
        wiring = Wiring(circuit.num_qubits, prepared)
        ends, self._readout = Ends(), None
        if noise is None:
            wiring.extend(circuit, range(circuit.num_qubits))
        else:
            noise.extend(wiring, circuit)
            tables = {~qubit: noise.prepared(qubit) for qubit in prepared}
            tables |= {wiring.wire_of[qubit]: noise.effects(qubit) for qubit in measured}
            ends = Ends({leg: table for leg, table in tables.items() if table is not None})
            self._readout = Tables(np.array([noise.readout(qubit) for qubit in measured]))
        inputs = {qubit: column for column, qubit in enumerate(prepared)}
        outputs = {wiring.wire_of[qubit]: column for column, qubit in enumerate(measured)}
        self._widths = len(prepared), len(measured)

        odds = np.zeros((len(measured), 36))
        lone_inputs = np.full(len(measured), -1)
        self._parts, methods, size, averaged = [], set(), 0, set(mixed)
        # The widest part comes first, as it is the likeliest to be declined.
        for part in sorted(split(wiring.operations, inputs, outputs), key=lambda p: -len(p.wires)):
            if len(part.wires) == 1:
                (wire,) = part.wires
                odds[outputs[wire]] = zero_odds(part, ends, averaged)
                if part.inputs and wire not in averaged:
                    lone_inputs[outputs[wire]] = inputs[wire]
                methods.add("product")
                continue
            self._parts.append(state := simulate(part, ends, averaged, bell))
            methods.add(state.method)
            if (size := size + state.nbytes) > _MAX_BYTES:
                raise Declined
        self._lone = Tables(odds) if "product" in methods else None
        # A table that does not depend on the state can be read with any column's.
        self._lone_inputs = lone_inputs if lone_inputs.max() >= 0 else None
        self.method = " + ".join(sorted(methods))

        # All parts share one table of branches: a row for each leg, a column for each shot.
        legs = np.array([leg for part in self._parts for leg in part.legs], int)
        self._is_input = legs < 0
        self._input_columns = np.array([inputs[~leg] for leg in legs[legs < 0]], np.intp)
        self._output_columns = np.array([outputs[leg] for leg in legs[legs >= 0]], np.intp)

    def sample(
        self,
        states: np.ndarray,
        bases: np.ndarray,
        shots: int,
        rng: np.random.Generator,
        flips: np.ndarray | None = None,
    ) -> np.ndarray:
        """The (settings * shots, measured) outcomes, with the shots of one setting adjacent.

        Args:
            states: The (settings, prepared) codes 2 * basis + bit of the prepared eigenstates.
            bases: The (settings, measured) bases.
            shots: The number of shots of each setting.
            rng: The source of randomness.
            flips: The (settings, measured) readout twirl, which matters only under noise and is
                undone in the outcomes. By default it is drawn at random for each setting.
        """
        states = _table("states", states, (len(bases), self._widths[0]), 6)
        settings = _table("bases", bases, (len(bases), self._widths[1]), 3)
        seeds = rng.integers(2**64, size=len(self._parts) + 2, dtype=np.uint64)
        if self._readout is not None:
            if flips is None:
                flips = rng.integers(2, size=settings.shape, dtype=np.uint8)
            twirl = _table("flips", flips, settings.shape, 2)
            settings = settings + 3 * twirl

        def lone_cases(rows: slice) -> np.ndarray:
            cases = settings[rows]
            if self._lone_inputs is not None:
                cases = cases + 6 * states[rows].take(self._lone_inputs, axis=1)
            return _repeat(cases, shots)

        def readout_cases(rows: slice) -> np.ndarray:
            return _repeat(2 * twirl[rows], shots) + bits[rows.start * shots : rows.stop * shots]

        bits = np.empty((len(settings) * shots, settings.shape[1]), np.uint8)
        if self._lone is not None:
            self._lone.draw(bits, lone_cases, shots, seeds[-1])
        if self._parts and len(bits):
            branches = np.empty((len(self._is_input), len(bits)), np.uint8)
            branches[self._is_input] = _repeat(2 * states[:, self._input_columns], shots).T
            branches[~self._is_input] = _repeat(2 * settings[:, self._output_columns], shots).T
            with one_blas_thread():
                for _ in thread_map(operator.call, self._tasks(branches, seeds)):
                    pass
            bits[:, self._output_columns] = (branches[~self._is_input] & 1).T
        if self._readout is not None:
            self._readout.draw(bits, readout_cases, shots, seeds[-2])
        return bits

    def _tasks(self, branches: np.ndarray, seeds: np.ndarray) -> Iterator[Callable[[], None]]:
        start = 0
        for part, seed in zip(self._parts, seeds, strict=False):
            yield from part.tasks(branches[start : (start := start + len(part.legs))], seed)


def one_blas_thread() -> Any:
    """A context in which BLAS starts no threads: they slow small products and compete with ours."""
    return _blas().limit(limits=1)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _repeat(table: np.ndarray, shots: int) -> np.ndarray:
    return table if shots == 1 else table.repeat(shots, axis=0)


def _table(name: str, values: np.ndarray, shape: tuple[int, ...], limit: int) -> np.ndarray:
    """The kernels index with these values unchecked."""
    if values.shape != shape or values.dtype != np.uint8 or values.max(initial=0) >= limit:
        raise ValueError(
            f"{name} must be a uint8 array of shape {shape} with values below {limit}, not "
            f"{values.dtype} of shape {values.shape} with values up to {values.max(initial=0)}."
        )
    return values
