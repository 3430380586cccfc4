"""Uses several cores for one check.

One thread still asks each question in order and writes the report. Other threads make searches before it needs them,
and other processes do its comparisons after it has gone on. Whatever goes wrong there is done again without them.
"""
