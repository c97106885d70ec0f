"""Plans that run in the background, and outlive their process."""
