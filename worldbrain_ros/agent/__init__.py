"""The MCP server, and its self-test."""
