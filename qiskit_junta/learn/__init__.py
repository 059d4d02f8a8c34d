"""From records to models: the support search, the refit, bounds and the tester."""
