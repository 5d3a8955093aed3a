"""Sets of sequences with no homologue across them."""
