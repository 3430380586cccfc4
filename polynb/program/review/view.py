"""What a notebook shows of a review."""

from polynb.program.display import Output
from polynb.program.review.review import Review


def output(review: Review) -> Output:
    return Output({"text/plain": str(review)}, {})
