"""Web pages, and the HTML inside books, mail and notebooks."""
