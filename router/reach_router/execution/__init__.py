"""The one path on which a call runs."""
