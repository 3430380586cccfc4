"""What the interactive views draw: the saved format, and how it is made from reports and state spaces."""
