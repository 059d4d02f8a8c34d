"""From circuits to records: settings, the circuit template, simulators and devices."""
