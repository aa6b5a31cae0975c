"""CADIAG fuzzy relations."""
