"""Drawing the snapshots of a whole circuit from its simulated parts."""

import functools
import operator
from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import ThreadpoolController

from ..common.parallel import progress_bar, thread_map
from .ends import Ends
from .noise import Noise
from .operations import MAX_NOISY_GATE, Declined
from .parts import Part, split
from .routes import choose_route, product
from .routes.base import Jobs, Route
from .tables import OutcomeTables
from .task import Task
from .wiring import Wiring

_MAX_BYTES = 2**30  # of all the simulated parts together


class DirectSampler:
    """A circuit that has been simulated once, and gives any number of snapshots.

    Args:
        task: The circuit and its ends.
        noise: Errors for the circuit's instructions as they stand, and for the gates that prepare
            its inputs and change its bases.

    Raises:
        Declined: If sampling cannot be both exact and quick. The message says why.

    Attributes:
        method: The routes that its parts took, such as ``"product + statevector"``.

    >>> from qiskit import QuantumCircuit
    >>> circuit = QuantumCircuit(2)
    >>> _ = circuit.cx(0, 1)
    >>> sampler = DirectSampler(Task(circuit, prepared=[0], measured=[1]))
    >>> states, bases = np.array([[4], [5]], np.uint8), np.array([[2], [2]], np.uint8)
    >>> sampler.sample(states, bases, 2, np.random.default_rng(0)).ravel().tolist()
    [0, 0, 1, 1]
    """

    def __init__(self, task: Task, noise: Noise | None = None):
        wiring, ends = _wire(task, noise)
        # The column of each wire among the prepared, and among the measured.
        self._inputs = {qubit: column for column, qubit in enumerate(task.prepared)}
        self._outputs = {wiring.wire_of[q]: column for column, q in enumerate(task.measured)}
        self._readout = None
        if noise is not None:
            self._readout = OutcomeTables(np.array([noise.readout(q) for q in task.measured]))

        parts = split(wiring.operations, self._inputs, self._outputs)
        connected = [part for part in parts if len(part.wires) > 1]
        single = [part for part in parts if len(part.wires) == 1]
        with one_blas_thread():
            self._routes = _simulate(connected, ends, task.bell)
        self._products, self._product_inputs = self._tabulate(single, ends)
        methods = {route.method for route in self._routes} | ({"product"} if single else set())
        self.method = " + ".join(sorted(methods))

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
        states = _table("states", states, (len(bases), len(self._inputs)), 6)
        settings = _table("bases", bases, (len(bases), len(self._outputs)), 3)
        seeds = rng.integers(2**64, size=len(self._routes) + 2, dtype=np.uint64)
        *route_seeds, readout_seed, product_seed = seeds
        if self._readout is not None:
            if flips is None:
                flips = rng.integers(2, size=settings.shape, dtype=np.uint8)
            twirl = _table("flips", flips, settings.shape, 2)
            settings = settings + 3 * twirl

        def product_cases(rows: slice) -> np.ndarray:
            cases = settings[rows]
            if self._product_inputs is not None:
                cases = cases + 6 * states[rows].take(self._product_inputs, axis=1)
            return _repeat(cases, shots)

        def readout_cases(rows: slice) -> np.ndarray:
            return _repeat(2 * twirl[rows], shots) + bits[rows.start * shots : rows.stop * shots]

        bits = np.empty((len(settings) * shots, settings.shape[1]), np.uint8)
        if self._products is not None:
            self._products.draw(bits, product_cases, shots, product_seed)
        if self._routes and len(bits):
            self._draw_connected(bits, states, settings, route_seeds)
        if self._readout is not None:
            self._readout.draw(bits, readout_cases, shots, readout_seed)
        return bits

    def _tabulate(
        self, parts: list[Part], ends: Ends
    ) -> tuple[OutcomeTables | None, np.ndarray | None]:
        """The tables of the single wires and, if any depends on an input, each one's column."""
        if not parts:
            return None, None
        probabilities = np.zeros((len(self._outputs), product.CASES))
        # A table that does not depend on the state can be read with any column's, such as the last.
        input_columns = np.full(len(self._outputs), -1)
        for part in parts:
            (wire,) = part.wires
            probabilities[self._outputs[wire]] = product.zero_probabilities(part, ends)
            if part.inputs and wire not in ends.mixed:
                input_columns[self._outputs[wire]] = self._inputs[wire]
        return OutcomeTables(probabilities), input_columns if input_columns.max() >= 0 else None

    def _draw_connected(
        self, bits: np.ndarray, states: np.ndarray, settings: np.ndarray, seeds: list[np.uint64]
    ) -> None:
        """All routes share one table of branches: a row for each leg, a column for each shot."""
        legs = np.array([leg for route in self._routes for leg in route.legs])
        is_input = legs < 0
        input_columns = [self._inputs[~leg] for leg in legs[is_input]]
        output_columns = [self._outputs[leg] for leg in legs[~is_input]]
        shots = len(bits) // len(settings)
        branches = np.empty((len(legs), len(bits)), np.uint8)
        branches[is_input] = _repeat(2 * states[:, input_columns], shots).T
        branches[~is_input] = _repeat(2 * settings[:, output_columns], shots).T
        with one_blas_thread(), progress_bar(len(bits) * len(self._routes), "Sampling") as bar:
            for drawn in thread_map(operator.call, self._jobs(branches, seeds)):
                bar.update(drawn)
        bits[:, output_columns] = (branches[~is_input] & 1).T

    def _jobs(self, branches: np.ndarray, seeds: list[np.uint64]) -> Jobs:
        start = 0
        for route, seed in zip(self._routes, seeds, strict=True):
            stop = start + len(route.legs)
            yield from route.jobs(branches[start:stop], seed)
            start = stop


def _wire(task: Task, noise: Noise | None) -> tuple[Wiring, Ends]:
    """The task as operations on wires, and what happens at their ends."""
    widest = MAX_NOISY_GATE if noise is not None and noise.has_quantum_errors else np.inf
    wiring = Wiring(task.circuit.num_qubits, task.prepared, widest)
    if noise is None:
        wiring.extend(task.circuit, range(task.circuit.num_qubits))
        return wiring, Ends(frozenset(task.mixed))
    noise.extend(wiring, task.circuit)
    tables = {~qubit: noise.prepared(qubit) for qubit in task.prepared}
    tables |= {wiring.wire_of[qubit]: noise.effects(qubit) for qubit in task.measured}
    noisy = {leg: table for leg, table in tables.items() if table is not None}
    return wiring, Ends(frozenset(task.mixed), noisy)


def _simulate(parts: list[Part], ends: Ends, bell: bool) -> list[Route]:
    routes, nbytes = [], 0
    # The widest part comes first, as it is the likeliest to be declined.
    for part in sorted(parts, key=lambda part: -len(part.wires)):
        route = choose_route(part, ends, bell)
        routes.append(route)
        nbytes += route.nbytes
        if nbytes > _MAX_BYTES:
            raise Declined(f"its parts together need more than {_MAX_BYTES >> 30} GB")
    return routes


def one_blas_thread() -> AbstractContextManager[object]:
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
