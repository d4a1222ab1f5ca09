"""Looking after a world as a whole: previewing, forgetting, collecting what is no longer needed, and repairing."""
