"""What every learned junta reports: its support, its evidence and its claims."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..common.display import Rows, Summarised
from ..data.record import brief
from ..estimate.marginal import MAX_BITS, MAX_QUBITS, factor_table
from ..estimate.spectrum import PauliSpectrum
from ..io.results import Saved
from .selection import IDLE


@dataclass(frozen=True, eq=False, repr=False)
class JuntaModel(Summarised, Saved):
    """The fields that states, distributions and channels share.

    Attributes:
        labels: The label of each column of the record.
        num_inputs: How many leading columns are a channel's inputs.
        columns: The columns of the model, subsystem 0 first.
        values: The model's Tr(rho P) for every Pauli on those columns. Subsystem i is digit i of
            the index in base 4, with I, X, Y, Z as 0 to 3; for a distribution, in base 2.
        estimates: The unbiased estimates of the same Paulis, with their
        std_errors: standard errors.
        readout_errors: The relative standard error of each column's readout factor.
        thresholded: For the paper's methods, the values as the paper outputs them, before they
            are made physical; otherwise ``None``.
        error_bound: The distance to the truth in ``metric``, at confidence ``1 - delta``, if that
            is a k-junta. ``None`` if the data show that it is not, if the search was cut short, or
            if nothing was found with no k or with ``min_effect``.
        marginal_bound: The distance to the true marginal on the support. It assumes nothing.
        unexplained: Significant terms that leave the support, the strongest evidence first.
        small_terms: Significant terms that are confidently below ``min_effect``.
        left_out: Qubits with evidence for which there was no room in k.
        relevance: For each column, its best z-score over its threshold. Above 1 is significant.
        checked_weight: All Paulis up to this weight were scanned. For a channel it counts inputs.
        complete: False if the work limit stopped the search before it could rule out more qubits.
        k: As given. If ``None``, the bound assumes that only the support is relevant.
        delta: The chance that an irrelevant qubit is reported or that the bound fails.
        min_effect: As given. If positive, the bound is on the support's marginal only.
        method: As given.
        num_snapshots: The shots in the record.
        num_groups: How many of them are independent.
        provenance: The record's.
    """

    labels: tuple[int, ...]
    num_inputs: int
    columns: tuple[int, ...]
    values: np.ndarray
    estimates: np.ndarray
    std_errors: np.ndarray
    readout_errors: np.ndarray
    thresholded: np.ndarray | None
    error_bound: float | None
    marginal_bound: float
    unexplained: PauliSpectrum
    small_terms: PauliSpectrum
    left_out: tuple[int, ...]
    relevance: np.ndarray
    checked_weight: int
    complete: bool
    k: int | None
    delta: float
    min_effect: float
    method: str
    num_snapshots: int
    num_groups: int
    provenance: dict[str, Any]

    metric: ClassVar[str]
    noun: ClassVar[str]
    unit: ClassVar[str]

    @property
    def support(self) -> tuple[int, ...]:
        """The relevant qubits, bits or inputs, ascending."""
        split = self.num_inputs or len(self.labels)
        return tuple(self.labels[column] for column in self.columns if column < split)

    @property
    def dead_qubits(self) -> tuple[int, ...]:
        """Qubits whose readout calibration shows no signal. No claim covers them."""
        return self.unexplained.dead_qubits

    @cached_property
    def terms(self) -> PauliSpectrum:
        """The unbiased estimate of each term on the support, with its standard error."""
        known = np.flatnonzero(self.std_errors > 0)
        known = known[
            np.argsort(-abs(self.estimates[known]) / self.std_errors[known], kind="stable")
        ]
        return self._spectrum(known, self.estimates)

    def _spectrum(self, indices: np.ndarray, values: np.ndarray) -> PauliSpectrum:
        letters = 2 if len(values) == 2 ** len(self.columns) else 4
        factors = factor_table(indices, self.columns, letters)
        errors = self.std_errors[indices]
        return PauliSpectrum(factors, values[indices], errors, self.labels, self.num_inputs)

    def highlights(self) -> dict[str, Any]:
        """Plain values for other programs."""
        return {
            "summary": self._headline(),
            "support": self.support,
            "error_bound": self.error_bound,
            "metric": self.metric,
            "left_out": self.left_out,
            "unexplained": self.unexplained[:100].to_sparse_list(),
        }

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        rows = [("Idle", idle)] if (idle := self._idle()) else []
        rows.append(("Bound", self._claim()))
        if self.support and self.marginal_bound < min(self.error_bound or 1, 1):
            rows.append(("", f"{self._at_most(self.marginal_bound)} on the support alone"))
        rows += self._details()
        for title, terms in (("Unexplained", self.unexplained), ("Set aside", self.small_terms)):
            if len(terms):
                rows.append((title, "\n".join(terms.lines(5))))
        if self.dead_qubits:
            rows.append(
                ("Dead", f"qubits {brief(self.dead_qubits)} give no signal and were skipped")
            )
        if self.num_groups < self.num_snapshots:
            advice = "more settings find more, and tighten the bound; more shots of each hardly do"
            rows.append(("Groups", f"only {self.num_groups:,} settings are independent: {advice}"))
        rows.append(("Checked", f"all terms up to weight {self.checked_weight}"))
        return self._headline(), [*rows, ("Data", self._data())]

    def _details(self) -> Rows:
        strongest = np.argsort(-abs(self.values[1:]), kind="stable")[:6] + 1
        terms = self._spectrum(
            strongest[abs(self.values[strongest]) > 2 * self.std_errors[strongest]], self.estimates
        )
        return [("Estimates", "\n".join(terms.lines()))] if len(terms) else []

    def _headline(self) -> str:
        where = f"{self.unit}s {brief(self.support, 24)}"
        if self.left_out:
            size, more = len(self.support), len(self.left_out)
            too_many = size + more > (MAX_BITS if self.unit == "bit" else MAX_QUBITS)
            others = f"{more} more {self.unit}{'s' * (more > 1)}"
            return (
                f"Not a {size}-junta: structure remains on {others}, "
                f"and k = {size + more} would cover it{', which is past the limit' * too_many}. "
                f"The best {size}-junta found is on {where}."
            )
        total = self.num_inputs or len(self.labels)
        if not self.support:
            return f"No relevant {self.unit} found among {total}."
        return f"Junta {self.noun} on {where}, of {total}."

    def _idle(self) -> str:
        """Advice on idle qubits that were left out, or that made the whole register count."""
        spectra = [self.unexplained]
        if self.unit == "qubit" and len(self.support) == len(self.labels) > 1:
            lone = 3 * 4 ** np.arange(len(self.columns))
            spectra.append(self._spectrum(lone, self.values))
        qubits = []
        for terms in spectra:
            top = terms.factors.max(axis=1, initial=-1)
            lone_z = ((terms.factors >= 0).sum(axis=1) == 1) & (top % 3 == 2)
            qubits += [self.labels[column] for column in top[lone_z & (terms.values > IDLE)] // 3]
        if not qubits:
            return ""
        idle = brief(sorted(qubits))
        text = f"{self.unit}s {idle} idle in or near 0, and that is structure too: a junta's other "
        if self.unit == "bit":
            return text + "bits are fair coins."
        return text + (
            'qubits are maximally mixed. Measure with mixed="idle" (--mixed idle), leave them out '
            "of qubits, or ask correlations() instead."
        )

    def _claim(self) -> str:
        if self.left_out:
            return f"none: {self.unit}s {brief(self.left_out)} are left out"
        if self.error_bound is None and (self.complete or self.k is None):
            advice = "Leave out min_effect" if self.min_effect else "Give k"
            return (
                f"none: there is no support to bound. {advice} for a bound on the whole register."
            )
        if self.error_bound is None:
            return (
                f"none: the work limit stopped the search, which is complete to weight "
                f"{self.checked_weight}. Raise max_work, or lower k."
            )
        scope = f"assuming a {self.k}-junta"
        if self.k is None:
            scope = f"assuming a junta on these {self.unit}s alone; give k to search for more"
        if self.min_effect:
            scope = f"on the support's marginal only (min_effect = {self.min_effect:g})"
        confidence = f"{100 * (1 - self.delta):.10g}% confidence"
        return f"{self._at_most(self.error_bound)} with {confidence}, {scope}"

    def _at_most(self, bound: float) -> str:
        return f"{self.metric} at most {math.ceil(1e4 * bound) / 1e4:g}"

    def _data(self) -> str:
        parts = [f"{self.num_snapshots:,} shots", f"method {self.method}"]
        for key in ("file", "title", "ignored_columns", "backend"):
            if self.provenance.get(key):
                parts.append(f"{key.replace('_', ' ')}: {self.provenance[key]}")
        if order := self.provenance.get("bit_order"):
            first = f"{self.unit} 0 is {order}most" if order != "labelled" else "as the columns say"
            parts.append(f"bit order: {first}")
        return "; ".join(parts)
