"""Random well-typed programs, on which the two checkers must agree."""
