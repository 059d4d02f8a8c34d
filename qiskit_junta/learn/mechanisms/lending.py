"""How far rates are moved by mechanisms that are too rare to be proved.

Such a mechanism lends its rate to the sets within it. No one of them can be told from noise, but
together they can: a rate is worked out again with all of them subtracted, proved or not.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from scipy import sparse

from ...stats.normal_mixture import shrink_by_class
from .growth import most_candidates
from .marginals import marginal_rates
from .parities import Parities
from .refit import Fit, own_rates
from .sets import Bits, containment, extensions, subsets_by_size

# A set that scores less is not extended. From 1 to 2, this moves the bars' coverage by under 5%.
_PROMISING = 1.5


def with_lent_rates(fit: Fit, proved: list[Bits], parities: Parities) -> Fit:
    """With error bars that also hold each rate's bias b: std_error^2 + E[b^2].

    The fitted rate less the one with all supersets subtracted estimates b. As in Hausman's test,
    the variance of that difference is the difference of the variances. E[b^2] is the posterior's,
    by empirical Bayes among sets of like size.
    """
    sets = proved + _unproved(proved, parities)
    own = own_rates(sets, containment(sets), parities)
    place = {bits: row for row, bits in enumerate(sets)}
    rows = [place[bits] for bits in fit.sets]
    biases = fit.rates - own.rates[rows]
    noise = (own.variances_at(own.rates)[rows] - fit.std_errors**2).clip(own.step**2)
    sizes = np.fromiter(map(len, fit.sets), int).clip(2, 3)  # Other sizes are too few for a prior.
    found = shrink_by_class(biases, noise, fit.std_errors**2, sizes)
    return fit._replace(std_errors=np.sqrt(fit.std_errors**2 + found.means**2 + found.variances))


def _unproved(proved: list[Bits], parities: Parities) -> list[Bits]:
    """The search's candidates if it asked for little evidence. They include their subsets."""
    known, sets = subsets_by_size(proved), list[Bits]()
    candidates = _two_links_apart(known[2], parities.num_bits)
    for size in count(2):
        unknown = (bits for bits in candidates if bits not in known[size])
        new = list(islice(unknown, most_candidates(size, parities.num_bits)))
        if not (new or known[size]):
            break
        promising = set(known[size])
        if new:
            scores = marginal_rates(parities.of_subsets(new), parities.shots).z_scores(0)[:, -1]
            promising.update(new[row] for row in np.flatnonzero(scores > _PROMISING))
        sets += new
        candidates = extensions(promising)
    return sets


def _two_links_apart(links: set[Bits], num_bits: int) -> Iterator[Bits]:
    """The pairs of bits that are both linked to a third."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = sparse.csr_array((np.ones(len(links)), tuple(ends)), (num_bits, num_bits))
    graph += graph.T
    return iter(sorted(map(tuple, np.transpose(sparse.triu(graph @ graph, 1).nonzero()).tolist())))
