"""What the server tells its operators: metrics, spans and logs."""
