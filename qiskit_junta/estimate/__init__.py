"""From records to numbers: the scan, observables and marginals."""
