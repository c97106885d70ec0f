"""What can be read from a request before any tool is chosen."""
