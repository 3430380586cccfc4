"""What answers a decision: model servers, and recordings."""
