"""Model calls: providers, routes and budgets."""
