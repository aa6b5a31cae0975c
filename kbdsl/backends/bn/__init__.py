"""The Bayesian network."""
