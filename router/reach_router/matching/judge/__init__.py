"""Whether a call is right as a whole, and if that is in doubt, what to ask."""
