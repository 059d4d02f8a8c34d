"""Learning junta states, distributions and channels."""
