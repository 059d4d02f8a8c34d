"""Learning which inputs each output of a layer depends on."""
