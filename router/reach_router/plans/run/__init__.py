"""Running a plan that has been checked."""
