"""A read-only MCP server over one world."""
