"""The sizes past which a program is refused with PL0902."""

MOST_SLOTS = 4096
MOST_INPUTS = 16_000_000
MOST_COPIES = 4096
MOST_KEYS = 4096
DEEPEST_TYPE = 100
# Types that each hold the next twice double in size with every line, and the model spells them out.
LARGEST_TYPE = 100_000
