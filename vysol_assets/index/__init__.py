"""A world's passage index: immutable pages of passages and vectors, a keyword index, and a manifest that lists them."""
