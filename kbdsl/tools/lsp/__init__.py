"""The language server. Only `features`, `server` and `protocol` know the protocol."""
