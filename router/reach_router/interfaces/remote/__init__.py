"""A `Router` whose work is done by a server."""
