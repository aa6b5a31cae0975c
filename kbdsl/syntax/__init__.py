"""From text to typed syntax trees with positions."""
