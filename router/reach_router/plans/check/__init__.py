"""What can be known of a plan without running it."""
