"""Reading the audit trail, which the executor writes."""
