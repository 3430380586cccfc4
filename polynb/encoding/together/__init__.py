"""Products of several instances: configurations, and parents with their attached children."""
