"""The network as plain nodes and tables, which is how other tools take it."""
