"""The checks of the policies of one scope. Most are questions about its decision table."""
