"""What a measurement plan is, and how its bases are drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..common.checks import check_cells, check_count, check_qubits
from ..data.labels import brief


@dataclass(frozen=True)
class Ends:
    """The qubits behind the columns of a table of bases: the inputs, then the outputs.

    A qubit can be both. A state has no inputs, and its measured qubits are the outputs.
    """

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    def output_columns(self, qubits: Sequence[int]) -> list[int]:
        """The columns in which these qubits are measured."""
        column_of = {qubit: column for column, qubit in enumerate(self.outputs, len(self.inputs))}
        absent = [qubit for qubit in qubits if qubit not in column_of]
        if absent:
            raise ValueError(
                f"The plan names qubit {absent[0]}, but it is to cover {brief(self.outputs)}."
            )
        return [column_of[qubit] for qubit in qubits]


class Plan(ABC):
    """A rule for choosing bases. Make one with a ``*_plan`` function, and pass it as ``plan``.

    Qubits on which a plan is silent get uniformly random bases. For a channel, a plan that was made
    for a state applies to the outputs. Plans can be pickled.
    """

    name: str

    @abstractmethod
    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        """Overwrite a uniformly random (settings, columns) table with the plan's own choices."""

    def describe(self, ends: Ends) -> str:
        """What a record's provenance says of the plan."""
        return self.name

    def bases(
        self,
        settings: int,
        qubits: int | Iterable[int],
        *,
        inputs: Iterable[int] = (),
        seed: int | np.random.Generator | None = None,
    ) -> np.ndarray:
        """A (settings, qubits) table of 0, 1, 2 for X, Y, Z, for a number or a list of qubits.

        For a channel, ``qubits`` are the outputs, and the columns of ``inputs`` come first.

        >>> from qiskit_junta import tomography_plan
        >>> tomography_plan([0]).bases(3, 1).tolist()
        [[0], [1], [2]]
        """
        if not isinstance(qubits, Iterable):
            qubits = range(check_count("qubits", qubits))
        inputs, outputs = check_qubits("inputs", inputs), check_qubits("qubits", qubits)
        return draw_channel_bases(self, settings, inputs, outputs, np.random.default_rng(seed))

    def __repr__(self) -> str:
        return f"<Plan: {self.name}>"


def check_plan(plan: object) -> None:
    """Refuse anything but a plan or ``None``."""
    if plan is not None and not isinstance(plan, Plan):
        raise ValueError(
            "plan must come from a function such as uniform_plan, biased_plan or tomography_plan, "
            f"not be a {type(plan).__name__}. Wrap your own bases in fixed_plan."
        )


def draw_channel_bases(
    plan: Plan | None,
    settings: int,
    inputs: Sequence[int],
    outputs: Sequence[int],
    rng: np.random.Generator,
) -> np.ndarray:
    """The ``uint8`` bases of each setting's inputs, then outputs. No plan means the uniform one."""
    check_plan(plan)
    width = len(inputs) + len(outputs)
    check_cells(check_count("settings", settings), width)
    bases = rng.integers(3, size=(settings, width), dtype=np.uint8)
    if plan is not None:
        plan.fill(bases, Ends(tuple(inputs), tuple(outputs)), rng)
    return bases


def draw_bases(
    plan: Plan | None, settings: int, qubits: Sequence[int], rng: np.random.Generator
) -> np.ndarray:
    """The same for a state."""
    return draw_channel_bases(plan, settings, (), qubits, rng)
