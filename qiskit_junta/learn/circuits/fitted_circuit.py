"""The result of ``fit_circuit``, with its summary and its file."""

import base64
import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from ...common.display import Rows, Summarised, and_more, counted
from ...io.qpy import has_timed_delay, load_qpy
from ...io.results import Fields, Saved
from ...stats.estimate import Estimate
from .verdict import Verdict

_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class FittedCircuit(Summarised, Saved):
    """The parameters of a circuit, fitted to a record.

    Attributes:
        ansatz: The circuit as given.
        estimates: An ``Estimate`` of arrays, in the order of ``ansatz.parameters``. A parameter
            that the data do not fix has an infinite error, and one of the values that fit.
        verdict: The ``check`` on held-out shots, and the part of the signal ``kept`` on each of
            its ``qubits``.
    """

    ansatz: QuantumCircuit
    estimates: Estimate
    verdict: Verdict

    @property
    def passed(self) -> bool:
        """Whether the circuit explains the record. If not, trust no value and no error bar."""
        return self.verdict.passed

    @property
    def parameters(self) -> dict[Parameter, Estimate]:
        """Each parameter's value and standard error."""
        return dict(zip(self.ansatz.parameters, self.estimates, strict=True))

    @property
    def unfixed(self) -> tuple[Parameter, ...]:
        """The parameters that the data do not fix."""
        return tuple(p for p, estimate in self.parameters.items() if np.isinf(estimate.std_error))

    @property
    def circuit(self) -> QuantumCircuit:
        """The ansatz, bound to the fitted values."""
        return self.ansatz.assign_parameters(self.estimates.value)

    def to_rows(self) -> list[dict[str, object]]:
        """A row for each parameter, as ``pandas.DataFrame`` takes them."""
        return [
            {"parameter": parameter.name, "value": estimate.value, "std_error": estimate.std_error}
            for parameter, estimate in self.parameters.items()
        ]

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        total, unfixed = self.ansatz.num_parameters, self.unfixed
        fixed = [(p, found) for p, found in self.parameters.items() if np.isfinite(found.std_error)]
        lines = (f"{p.name} = {e.value:+.4g} +- {e.std_error:.2g}" for p, e in fixed[:_SHOWN])
        names = and_more((parameter.name for parameter in unfixed[:_SHOWN]), len(unfixed))
        rows = [("Fitted", "\n".join(and_more(lines, len(fixed)))), ("Not fixed", ", ".join(names))]
        headline = f"The circuit explains the held-out shots, which fix {len(fixed):,} of its "
        headline += f"{counted(total, 'parameter')}."
        if not self.passed:
            headline = f"Not a fit: the circuit {self.verdict.failure()}."
            causes = "the measured circuit is deeper than the ansatz, or has other gates or noise; "
            rows.insert(0, ("Causes", f"{causes}or this is a local minimum: try another initial"))
        return headline, [row for row in rows if row[1]] + self.verdict.rows()

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        values = {parameter.name: found.value for parameter, found in self.parameters.items()}
        return {"summary": self.summary()[0], "passed": self.passed, "parameters": values}

    def to_stored(self) -> Fields:
        file = io.BytesIO()
        qpy.dump(self.ansatz, file, version=qpy.QPY_COMPATIBILITY_VERSION)
        if has_timed_delay(file.getvalue()):
            raise ValueError(
                "The ansatz holds a delay in a unit of time, which its file would not keep. "
                "Fit it without delays, or with delays in dt, or save to_rows() instead."
            )
        is_fixed = np.isfinite(self.estimates.std_error)
        return {
            "ansatz": base64.b64encode(file.getvalue()).decode(),
            "values": self.estimates.value,
            "std_errors": np.where(is_fixed, self.estimates.std_error, 0),  # JSON has no infinity.
            "is_fixed": is_fixed,
            "verdict": self.verdict,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        try:
            (ansatz,) = load_qpy(base64.b64decode(fields["ansatz"]))
        except Exception as error:  # QPY's errors share no narrower class.
            raise ValueError("its ansatz cannot be read") from error
        errors = np.where(fields["is_fixed"], fields["std_errors"], np.inf)
        return cls(ansatz, Estimate(fields["values"], errors), fields["verdict"])
