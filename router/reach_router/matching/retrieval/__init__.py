"""Which tool a request is for, and how sure that is."""
