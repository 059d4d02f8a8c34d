"""The one place where a junta learner divides ``delta``. The parts add up to 1."""

SCREENING = 0.3
"""For scans of all Paulis of a weight."""

CONDITIONING = 0.1
"""For scans of Paulis that touch columns already found."""

POOLING = 0.15
"""For the pooled test of each column."""

BOUND = 0.4
"""For the error bounds."""

CALIBRATION = 0.05
"""For the intervals of the readout factors."""
