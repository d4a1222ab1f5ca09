"""Word processors' files, slides and spreadsheets, read by anydoc."""
