"""From records to numbers with error bars: observables, correlations, entropies, fidelities."""
