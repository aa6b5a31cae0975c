"""Ways to a knowledge base: learning from records, and importing an ontology."""
