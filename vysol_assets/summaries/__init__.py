"""A tree of summaries for each source: of its chunks, folded into its sections, folded into one for the whole."""
