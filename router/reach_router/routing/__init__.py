"""The stages put together: from a request to a decision."""
