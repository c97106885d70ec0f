"""Who may call which tool, with which arguments, and what they see of the reply."""
