"""What a word can do in a request."""

from enum import IntEnum


class Role(IntEnum):
    """The network gives each word a probability for each of these, whatever the tool."""

    CALL = 0  # says what to do
    VALUE = 1
    CHOICE = 2  # puts an enum's member or a flag into words
    ASIDE = 3  # a reason, background or a courtesy
    NEGATION = 4
    SUPPOSITION = 5
    QUESTION = 6  # about the action, and not for it
    REPORT = 7
    RETRACTION = 8  # takes the order back, defers it or disowns it
    CONDITION = 9
    SECOND_ACTION = 10
