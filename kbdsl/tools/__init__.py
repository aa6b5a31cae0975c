"""Tools for authors and clinicians, each a thin layer on the core."""
