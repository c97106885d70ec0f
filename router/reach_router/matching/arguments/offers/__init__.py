"""The ways in which a span of a request could fill a slot, one module for each kind of value."""
