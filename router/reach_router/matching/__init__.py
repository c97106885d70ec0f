"""Matching a request to tools: retrieval, arguments and the judge."""
