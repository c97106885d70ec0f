"""From the words of a request, or a caller's values, to a tool's arguments."""
