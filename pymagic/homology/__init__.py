"""Which sequences are homologues."""
