"""From cases as people write them to evidence as the back ends take it."""
