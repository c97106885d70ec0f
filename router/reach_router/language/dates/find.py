"""Choose among the phrases that the grammar finds, and name the doubt of each."""

from collections.abc import Iterator
from typing import Any

from reach_router.language.clock import Clock
from reach_router.language.dates import fallback, parts  # noqa: F401 - importing registers their actions
from reach_router.language.dates.chart import Chart, Constituent, grammar, parse
from reach_router.language.dates.meanings import ACTIONS, IMPOSSIBLE, Context, Mismatch
from reach_router.language.dates.period import Doubt, Period, When
from reach_router.language.dates.ranges import readings
from reach_router.language.dates.tokens import scan, simplified, stands_alone
from reach_router.language.tables import LANGUAGES
from reach_router.language.text import Text

# The symbols that are a date by themselves; among phrases of one length the earlier wins. The first part of
# a CUED phrase is a word that shows it to be a date, and stays outside the span.
_COMPLETE = ("VAGUE", "PERIOD", "DAY", "MOMENT", "TIME", "TIMES", "RANGE", "CUED")


def find_dates(text: Text, clock: Clock) -> list[When]:
    """The dates, times and ranges of a request, in order and without overlap."""
    english = text.lower.isascii()
    tokens = scan(text.lower if english else simplified(text.lower))
    chart = parse(tokens, text.plain, grammar(("en",) if english else LANGUAGES))
    found: list[When] = []
    taken = blocked = 0
    for index, cell in enumerate(chart):
        # A date inside a NOT_DATE phrase is none, but one that reaches beyond it stands.
        for phrase in cell.get("NOT_DATE", ()):
            blocked = max(blocked, phrase.end)
        if index < taken:
            continue
        if "WHOLE_WORD" in cell:
            taken = cell["WHOLE_WORD"][0].end
        if cell.keys().isdisjoint(_COMPLETE):
            continue
        for first, phrase in _candidates(chart, index, blocked):
            start, end = tokens[first].start(), tokens[phrase.end - 1].end()
            if stands_alone(text.plain, start, end) and (read := _read(phrase, clock)):
                found.append(When(start, end, *read))
                taken = phrase.end
                break
    return found


def _candidates(chart: Chart, index: int, blocked: int) -> Iterator[tuple[int, Constituent]]:
    """The phrases at a token, longest first, each with the first token of its span."""
    phrases = [phrase for symbol in _COMPLETE for phrase in chart[index].get(symbol, ())]
    for phrase in sorted(phrases, key=lambda phrase: -phrase.end):
        if phrase.end <= blocked or "WHOLE_WORD" in chart[phrase.end - 1]:
            continue
        if phrase.symbol != "CUED":
            yield index, phrase
            continue
        first = phrase.parts[0].end
        longer = any(rival.end > phrase.end for symbol in _COMPLETE for rival in chart[first].get(symbol, ()))
        if not longer and all(rival.end < phrase.end for rival in chart[first].get("NOT_DATE", ())):
            yield first, phrase


def _read(phrase: Constituent, clock: Clock) -> tuple[tuple[Period, ...], Doubt | None] | None:
    """Where the first attempt had to guess, a second one guesses the other way."""
    if phrase.symbol == "VAGUE":
        return (), "vague"
    context = Context(clock, day_first=clock.date_order == "dmy")
    try:
        periods = _attempt(phrase, context)
        if "order" in context.guessed and clock.date_order is None:
            others = _attempt(phrase, Context(clock, day_first=True))
            if len(context.shown_day_first) == 1:  # in 3/25-4/2 one end shows the order of the other
                periods = others if True in context.shown_day_first else periods
            elif periods and others and periods != others:
                return (_nearest(periods, context), _nearest(others, context)), "order"
            else:
                periods = periods or others
        if len(periods) > 1:
            return periods, "direction"
        if "meridiem" in context.guessed:
            others = _attempt(phrase, Context(clock, context.day_first, other_half=True))
            if periods and others and periods != others:
                return (periods[0], others[0]), "meridiem"
            periods = periods or others[:1]
    except Mismatch:
        return None
    return periods, None if periods else "invalid"


def _attempt(phrase: Constituent, context: Context) -> tuple[Period, ...]:
    try:
        meaning = _meaning(phrase, context)
        return meaning if isinstance(meaning, tuple) else readings(context, meaning)
    except IMPOSSIBLE:
        return ()


def _meaning(phrase: Constituent, context: Context) -> Any:
    rule = phrase.rule
    if rule is None or rule.action is None:
        return phrase.value
    ordered = sorted(phrase.parts, key=lambda part: part.symbol not in rule.lead)
    meanings = (_meaning(part, context) for part in ordered)
    return ACTIONS[rule.action](context, *(meaning for meaning in meanings if meaning is not None))


def _nearest(periods: tuple[Period, ...], context: Context) -> Period:
    return min(
        periods, key=lambda period: abs((period.first or period.last or context.today) - context.today)
    )
