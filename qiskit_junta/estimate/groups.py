"""Independent shots from a record whose shots come in groups."""

import numpy as np

from ..data.record import R


def one_shot_a_group(record: R) -> R:
    """The first shot of each group. These are independent, whatever a group has in common."""
    if record.groups is None:
        return record
    return record[np.sort(np.unique(record.groups, return_index=True)[1])]
