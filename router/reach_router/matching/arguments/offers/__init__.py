"""The ways in which a stretch of a request could fill a slot, one module for each kind of value."""
