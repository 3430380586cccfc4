"""Machines written as Python."""
