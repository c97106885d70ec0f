"""The fitted network that reads a request beside a schema: what words do, and where values stand."""
