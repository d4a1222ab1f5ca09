"""The graph as one HTML file that works offline."""
