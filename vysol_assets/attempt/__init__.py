"""One batch of files on its way into a world: staging, the workspace, the split table and the commit."""
