"""One attempt's workspace: staged bytes, parsed text and the split table. Knows nothing of the catalog."""
