"""An MCP server over one world. Its tools only read, but for `remember`, which is offered on request."""
