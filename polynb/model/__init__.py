"""A lowered program as frozen data with a JSON form, and the evaluator of its steps."""
