"""The one source of chance and of fresh names for a generated program."""

import random

# Legal names that the grammar also uses as keywords.
KEYWORDS = """step to derived by from count send when route state version internal path property emit let match
    guard all kind labels retry ok failed timeout after cancel spawn signal machine type enum map check strict
    fair never terminal service use module as for effect decision class limit $cost _tmp""".split()  # noqa: SIM905


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # A careful author keeps writes in range and states what the code ensures, so is often CLEAN.
        self.careful = self.chance(0.45)
        self._keywords = self.shuffled(KEYWORDS) if self.chance(0.25) else []
        self._names = 0

    def chance(self, probability):
        return self.random() < probability

    def slips(self, probability):
        """Whether to do something that is likely to give a finding."""
        return self.chance(probability / 12 if self.careful else probability)

    def shuffled(self, items):
        return self.sample(list(items), len(items))

    def some(self, items, most):
        return self.sample(list(items), min(len(items), self.randint(1, most)))

    def weighted(self, *options):
        """One of the `(weight, value)` pairs' values."""
        weights, values = zip(*options, strict=True)
        return self.choices(values, weights)[0]

    def numbered(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def reserve(self, word):
        self._keywords = [keyword for keyword in self._keywords if keyword != word]

    def name(self, stem):
        return self._keywords.pop() if self._keywords and self.chance(0.5) else self.numbered(stem)
