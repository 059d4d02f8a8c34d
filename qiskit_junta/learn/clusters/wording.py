"""The summary of ``Clusters``: the clusters, their links, and then the qubits on their own."""

import math
from collections.abc import Sequence

import numpy as np

from ...common.display import Rows, and_more, counted
from ...data.labels import brief
from ...paulis.kinds import STATE
from ...paulis.table import LETTERS
from ...paulis.transforms import to_table
from ...search.families import MINUTE
from ...search.links import LinkTable
from ..models.report_wording import at_most, confidence, nothing_found, report_rows
from .partition import Partition
from .parts import ClusterFit, Link, to_links

_MOST_CLUSTERS, _MOST_LINKS, _MOST_QUBITS = 8, 8, 6  # What fits on one screen.
_CUTS = (0.001, 0.01, 0.1)  # Bits, at which a big cluster's parts are shown.
_RARE_FLIPS = 0.5  # The mean sign of a bit that reads 1 in a quarter of the shots.
_LONGEST_OFFER = 600 * MINUTE  # A further weight that would take longer is not suggested.


def headline(found: Partition) -> str:
    """The answer in one line."""
    count = len(found.clusters)
    if not count:
        finding = f"link above {found.min_effect:g} bits" if len(found._weak_link_table) else "link"
        return nothing_found(found._report, found.kind, finding)
    names = _listing(found.clusters, _MOST_CLUSTERS)
    return f"{counted(count, 'cluster')} among {len(found.labels)} {found.kind.unit}s: {names}"


def rows(found: Partition) -> Rows:
    """Everything below the headline."""
    shown = [row for fit in found._fits[:_MOST_CLUSTERS] for row in _cluster(found, fit)]
    shown += [("", rest) for rest in and_more([], len(found._fits) - _MOST_CLUSTERS)]
    if len(found._link_table):
        scale = f"mutual information in bits; all are real with {confidence(found._report)}"
        shown.append(("Links", "\n".join([scale, *_links(found, found._link_table, _MOST_LINKS)])))
    if len(found._weak_link_table):
        lines = _links(found, found._weak_link_table, 3)
        shown.append(("Set aside", "\n".join([f"below {found.min_effect:g} bits", *lines])))
    *searched, data = report_rows(found._report, found.kind)
    if sum(map(len, found.clusters[:1])) + len(found.dead_qubits) == len(found.labels):
        searched.pop()  # Nothing is left to join, so it does not matter what was checked.
    return [*shown, *_lone(found), *searched, *_further(found), *_flips(found), data]


def _cluster(found: Partition, fit: ClusterFit) -> Rows:
    qubits = [found.labels[column] for column in fit.columns]
    weakest = found.tree(qubits)[-1]
    facts = (
        [] if fit.entangled is None else ["entangled" if fit.entangled else "not shown entangled"]
    )
    if len(qubits) > 2:
        facts.append(f"weakest link {_name(found, weakest)} ({_bits(weakest.strength)})")
    facts.append(
        "too big for a table" if fit.table is None else _table(found, fit, fit.table.values)
    )
    lines = [f"{brief(qubits)}: {'; '.join(facts)}"]
    if fit.table is None:
        for cut in _CUTS:
            if cut > weakest.strength:
                parts = [part for part in found.parts(cut) if part[0] in qubits]
                lines.append(f"links above {cut:g} bits leave {_listing(parts, 4) or 'nothing'}")
    return [("Cluster", "\n".join(lines))]


def _table(found: Partition, fit: ClusterFit, values: np.ndarray) -> str:
    if fit.marginal_bound is None or fit.marginal_bound >= found.kind.max_distance:
        return f"too few shots to bound its {found.kind.noun}"
    bound = at_most(fit.marginal_bound, found.kind)
    if found.kind is STATE:
        return f"purity {values @ values / 2 ** len(fit.columns):.2f}; {bound}"
    table = to_table(values)
    likeliest = np.argsort(-table, kind="stable")[:2]
    strings = ", ".join(f"{i:0{len(fit.columns)}b} {table[i]:.0%}" for i in likeliest)
    return f"{strings}; {bound}"


def _links(found: Partition, table: LinkTable, most: int) -> list[str]:
    """The strongest link of each cluster, and then the strongest of the others."""
    owners = table.clusters(len(found.labels))[table.paulis.columns[:, 0]]
    leading = np.sort(np.unique(owners, return_index=True)[1])[:most]
    chosen = list(dict.fromkeys([*leading, *range(min(most, len(table)))]))[:most]
    links = to_links(table[np.sort(chosen)], found.labels)
    return and_more((f"{_name(found, link)}: {_bits(link.strength)}" for link in links), len(table))


def _lone(found: Partition) -> Rows:
    singles, alphabet, labels = found._singles, found.kind.alphabet, np.array(found.labels)
    elsewhere = [qubit for cluster in found.clusters for qubit in cluster]
    lone = ~np.isin(labels, [*elsewhere, *found.dead_qubits])
    near_zero, mixed = lone & singles.near_zero(alphabet), lone & singles.mixed(alphabet)
    shown = [
        (title, f"{counted(chosen.sum(), found.kind.unit)}: {brief(sorted(labels[chosen]))}")
        for title, chosen in (("Near 0", near_zero), ("Mixed", mixed))
        if chosen.any()
    ]
    others = sorted(np.flatnonzero(lone & ~near_zero & ~mixed).tolist(), key=labels.__getitem__)
    lines = [f"{labels[column]}: {_single(found, column)}" for column in others[:_MOST_QUBITS]]
    if len(others) > _MOST_QUBITS:
        lines.append(f"... and {brief(labels[others[_MOST_QUBITS:]])}")
    return [*shown, ("Worth a look", "\n".join(lines))] if lines else shown


def _single(found: Partition, column: int) -> str:
    values, errors = found._singles.values[column], found._singles.std_errors[column]
    if found.kind is not STATE:
        return f"reads 1 in {(1 - values[0]) / 2:.1%} +- {errors[0] / 2:.1%}"
    components = [
        f"{letter} {value:+.2f} +- {math.ceil(100 * error) / 100}" if error < 1 else f"{letter} ?"
        for letter, value, error in zip(LETTERS, values, errors, strict=True)
    ]
    return ", ".join(components)


def _further(found: Partition) -> Rows:
    work, weight = found.next_work, found.checked_weight + 1
    if work is None or work > _LONGEST_OFFER:
        return []
    keywords, flags = f"max_weight={weight}", f"--max-weight {weight}"
    if 2 * work > MINUTE or not found.complete:  # The lower weights take less than this one.
        limit = f"1e{math.ceil(math.log10(3 * work))}"
        keywords, flags = f"{keywords}, max_work={limit}", f"{flags} --max-work {limit}"
    seconds = math.ceil(60 * work / MINUTE)
    return [("Further", f"{keywords} ({flags}) scans the next weight, in about {seconds:,} s")]


def _flips(found: Partition) -> Rows:
    """For a big cluster of bits that seldom read 1, the call that suits it."""
    big = [column for fit in found._fits if fit.table is None for column in fit.columns]
    if found.kind is STATE or not big or np.median(found._singles.values[big]) < _RARE_FLIPS:
        return []
    advice = (
        "these bits seldom read 1, like detection events. learn_mechanisms(record), or "
        "qiskit-junta mechanisms, finds which few flip together, and how often."
    )
    return [("Next", advice)]


def _bits(strength: float) -> str:
    return f"{strength:.3f}" if strength >= 0.01 else f"{strength:.2g}"


def _name(found: Partition, link: Link) -> str:
    return link.name if found.kind is STATE else "-".join(map(str, link.qubits))


def _listing(clusters: Sequence[tuple[int, ...]], most: int) -> str:
    names = [f"({brief(cluster, 6)})" for cluster in clusters[:most]]
    return ", ".join(and_more(names, len(clusters)))
