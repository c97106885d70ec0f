"""Reach as a service: HTTP, MCP and the console."""
