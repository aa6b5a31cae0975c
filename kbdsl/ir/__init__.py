"""The intermediate representation: what a knowledge base means."""
