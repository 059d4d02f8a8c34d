"""The one place where a junta learner divides ``delta``.

The search's four parts and the two bounds add up to 1, so that the support, ``error_bound`` and
``marginal_bound`` all hold together.
"""

SCREENING = 0.3
"""For scans of all Paulis of a weight."""

CONDITIONING = 0.1
"""For scans of Paulis that touch columns already found."""

POOLING = 0.13
"""For the pooled test of each column."""

GROWTH = 0.02
"""For the tests of a sparse model's terms with one more column."""

ERROR_BOUND = 0.41
"""For the bound on the whole register."""

MARGINAL_BOUND = 0.04
"""For the bound on the support. It pays for all possible ones, so a small part costs little."""

CALIBRATION = 0.05
"""The part of any one claim's ``delta`` that goes to the readout factors, if there are any."""
