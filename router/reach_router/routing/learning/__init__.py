"""What was learned: requests with their values abstracted, and the calls that they became."""
