"""Graphs of calls: checking them, running them, and running them as jobs."""
