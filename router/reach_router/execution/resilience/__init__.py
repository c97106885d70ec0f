"""What keeps a failing or busy downstream from getting more than it can take."""
