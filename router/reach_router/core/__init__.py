"""What every layer shares: decisions, results, plans, settings and errors."""
