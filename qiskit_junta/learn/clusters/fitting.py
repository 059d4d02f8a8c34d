"""From a record to its clusters: the search, then a fit of each cluster and each qubit."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...common.checks import check_count
from ...common.errors import Name, OptionError
from ...common.parallel import progress_bar
from ...common.randomness import fixed_permutation
from ...data.load import as_samples
from ...data.record import Record
from ...data.records import Shadow
from ...paulis.table import BITS, NO_COLUMN, QUBITS, PauliTable
from ...search.backgrounds.product import Product
from ...search.driver import Search
from ...search.families import MINUTE, Space
from ...search.links import LinkTable
from ...search.steps import WorkBudget
from ...stats.shares import CLUSTERS, step_share
from ...tally.marginal import Marginal
from ...tally.readout import calibrate
from ...tally.terms import tally
from ..bounds.accuracy import bound_on_columns
from ..models.arguments import check_readout, check_search
from ..models.chain import Table
from ..models.kept_shots import KeptShots
from ..models.report import Report
from ..refit.model_average import refit
from . import entanglement
from .model import Clusters
from .partition import members
from .parts import ClusterFit, Singles

if TYPE_CHECKING:
    from dask.distributed import Client

MAX_TABLE = {QUBITS: 8, BITS: 16}
"""The largest cluster that gets a table at once: 65,536 values, fitted in about a second."""

_SPARE_WORK = 1 / 50  # The part of max_work for weights past those asked for.


def learn_clusters(
    record: Any,
    *,
    delta: float = 0.01,
    min_effect: float = 0.0,
    max_weight: int | None = None,
    max_work: float = MINUTE,
    executor: "Client | None" = None,
) -> Clusters:
    """Find the groups of qubits that depend on each other, whatever state each qubit is in.

    Args:
        record: A ``Shadow``, or anything that ``as_samples`` takes, such as counts.
        delta: The chance of any false link, failed bound or false proof of entanglement.
        min_effect: Links weaker than this many bits are listed apart, and join nothing.
        max_weight: The most qubits in one link. By default 3, and more while that is cheap.
        max_work: Operations to spend on the search. The default is about a minute on two cores.
        executor: A Dask client to spread the scans over; by default, all local cores.

    >>> found = learn_clusters({"0000": 9500, "0010": 300, "0101": 194, "0111": 6})
    >>> found.clusters, found.probabilities([0, 2]).round(2)
    (((0, 2),), array([0.98, 0.  , 0.  , 0.02]))
    """
    check_search(delta, min_effect, max_work)
    if max_weight is not None:
        check_count("max_weight", max_weight, least=2)
    if isinstance(record, Record) and record.num_inputs:
        raise OptionError("This is a channel's record. For that, use ", Name("learn_layer"), ".")
    record = record if isinstance(record, Shadow) else as_samples(record)
    check_readout(record)
    search = Search.of(record, delta, WorkBudget(max_work, max_work * _SPARE_WORK), executor)
    background = Product(search, min_effect, max_weight)
    search.run(background)
    linked, record, independent = background.findings(), search.record, search.independent

    fitter, fits = _Fitter(search, linked.links), []
    clusters = members(linked.links, record.qubits)
    # Small matrices: BLAS threads cost more than they gain, and would change the rounding.
    with threadpool_limits(1), progress_bar(len(clusters), "Fitting", "cluster") as bar:
        for columns in clusters:
            fits.append(fitter.cluster(columns))
            bar.update()
    report = Report.of(
        record,
        num_groups=len(independent),
        delta=float(delta),
        min_effect=float(min_effect),
        checked_weight=linked.checked_weight,
        complete=linked.complete,
        coverage=linked.coverage,
    )
    without_table = [column for fit in fits if fit.table is None for column in fit.columns]
    return Clusters(
        _report=report,
        _link_table=linked.links,
        _weak_link_table=linked.weak_links,
        _fits=tuple(fits),
        _singles=fitter.singles(),
        next_work=linked.next_work,
        _kept_shots=KeptShots.of(record, without_table) if without_table else None,
    )


class _Fitter:
    """Fits the pieces of one record."""

    def __init__(self, search: Search, links: LinkTable) -> None:
        self._record, self._independent, self._sweeper = (
            search.record,
            search.independent,
            search.sweeper,
        )
        self._space, self._delta = Space.of(search.record), search.delta
        self._tree = links[links.spanning(search.record.num_qubits)]

    def cluster(self, columns: tuple[int, ...]) -> ClusterFit:
        """A cluster's table and claims, or for a big one its branches."""
        alphabet, entangled = self._space.alphabet, self._is_entangled(columns)
        if len(columns) > MAX_TABLE[alphabet]:
            branches = self._branches(columns) if alphabet is BITS else ()
            return ClusterFit(columns, branches=branches, entangled=entangled)
        values = self._without_zeros(refit(Marginal(self._record, columns)))
        delta = CLUSTERS.bounds * self._delta_for(columns)
        bound = bound_on_columns(self._independent, list(columns), values, delta)
        return ClusterFit(columns, Table(columns, values), (), float(bound), entangled)

    def singles(self) -> Singles:
        """Every column's own values, moved into the Bloch ball."""
        live, alphabet = self._space.candidates, self._space.alphabet
        paulis = PauliTable.singles(live, alphabet)
        estimates, errors = calibrate(self._record, paulis, tally(self._record, paulis))
        values = np.zeros((self._record.num_qubits, alphabet.num_bases))
        std_errors = np.ones_like(values)
        values[live] = estimates.reshape(len(live), -1) * self._kept
        std_errors[live] = errors.reshape(len(live), -1)
        lengths = np.linalg.norm(values, axis=1, keepdims=True)
        return Singles(values / np.maximum(lengths, 1), std_errors)

    def _delta_for(self, columns: Sequence[int]) -> float:
        """The data chose these columns, so a claim has to hold for all sets at once."""
        rivals = math.comb(self._record.num_qubits, len(columns))
        return self._delta * step_share(len(columns) - 1) / rivals

    def _is_entangled(self, columns: tuple[int, ...]) -> bool | None:
        """Try the qubits of the strongest link, then them all, and then pairs of Paulis near it."""
        if self._space.alphabet is BITS:
            return None
        links, share = self._tree.paulis[self._tree.paulis.within(columns)], CLUSTERS.witnesses / 2
        strongest = tuple(column for column in columns if column in links.columns[0])
        for chosen in dict.fromkeys([strongest, columns]):
            delta, fits = share * self._delta_for(chosen), len(chosen) <= entanglement.MAX_QUBITS
            if fits and entanglement.proves_entangled(self._halves, chosen, delta):
                return True
        return len(columns) > 3 and entanglement.pair_proves_entangled(
            self._sweeper, links, share * self._delta
        )

    def _branches(self, columns: tuple[int, ...]) -> tuple[Table, ...]:
        """The histogram of each link of the tree, in an order that keeps them connected."""
        tree = self._tree.paulis[self._tree.paulis.within(columns)]
        waiting, reached = (
            np.ones(len(tree), bool),
            np.arange(self._record.num_qubits) == columns[0],
        )
        branches = []
        while waiting.any():
            adjacent = np.flatnonzero(waiting & (tree.total(reached) > 0))
            waiting[adjacent] = False
            for row in tree[adjacent].columns:
                joined = row[row != NO_COLUMN].tolist()
                reached[joined] = True
                values = self._without_zeros(Marginal(self._record, joined).values)
                branches.append(Table(tuple(joined), values))
        return tuple(branches)

    @property
    def _kept(self) -> float:
        """Bits get one uniform shot as a pseudo-count, so that no string is impossible."""
        return 1 - 1 / (len(self._record) + 1) if self._space.alphabet is BITS else 1

    def _without_zeros(self, values: np.ndarray) -> np.ndarray:
        return np.append(1, values[1:] * self._kept)

    @cached_property
    def _halves(self) -> list[Record]:
        halves = np.array_split(fixed_permutation(len(self._independent)), 2)
        return [self._independent[np.sort(half)] for half in halves]
