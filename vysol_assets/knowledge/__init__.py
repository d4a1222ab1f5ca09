"""The graph as data: entities, mentions, facts and sections, resolved from what the extractors found."""
