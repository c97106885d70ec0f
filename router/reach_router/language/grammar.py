"""How English and Chinese differ. Code that reads both asks for a trait, and not for a language."""

from typing import NamedTuple


class Grammar(NamedTuple):
    """The traits of one language."""

    spaced: bool  # a token is a word; otherwise phrases are looked for in the characters
    inflects: bool  # words have endings: plurals, tenses and stems
    has_articles: bool  # which open a new thing, and tell a noun from a verb
    verb_leads: bool  # an order starts with its verb; otherwise its object or its time may come first
    cues_trail: bool  # a cue may follow what it governs: 取消了会怎样
    chains_verbs: bool  # verbs and orders follow each other with no word between: 冻结挂失
    needs_gloss: bool  # the default encoder and most tool descriptions are in another language


ENGLISH = Grammar(
    spaced=True,
    inflects=True,
    has_articles=True,
    verb_leads=True,
    cues_trail=False,
    chains_verbs=False,
    needs_gloss=False,
)
CHINESE = Grammar(
    spaced=False,
    inflects=False,
    has_articles=False,
    verb_leads=False,
    cues_trail=True,
    chains_verbs=True,
    needs_gloss=True,
)


def grammar_of(words: str) -> Grammar:
    """Of a word, a phrase or a whole text, since one request may mix both languages."""
    return ENGLISH if words.isascii() else CHINESE
