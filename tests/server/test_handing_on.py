"""One Reach in front of another, through the `agent` connector."""
