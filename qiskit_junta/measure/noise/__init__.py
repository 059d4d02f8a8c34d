"""The experiment on a layer's noise: a channel experiment, with one template for each depth."""
