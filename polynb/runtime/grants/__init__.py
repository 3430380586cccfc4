"""Grants of OAuth 2 credentials."""
