"""A report's findings as a list to work through, and the notebook that takes it to a reviewer and back."""
