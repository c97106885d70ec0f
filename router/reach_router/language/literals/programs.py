"""Literals that hold spaces and no quotation marks: SQL, formulas, commands and cron schedules."""

import re
from collections.abc import Iterator

from reach_router.language.lexicon import is_function
from reach_router.language.spans import Form, Span
from reach_router.language.text import HAN, Text

_NAME = r"""[\w."`\[\]]{1,80}"""
_SQL_START = re.compile(
    rf"(?<![\w'])(?:(?:explain (?:analyze )?)?select [^\n;]{{1,300}}? from {_NAME}"
    rf"|insert into {_NAME} ?(?:\(|values|select)"
    rf"|update {_NAME} set|delete from {_NAME}|with {_NAME} as \("
    rf"|(?:create|drop|alter|truncate) (?:unique )?(?:table|index|view) {_NAME})",
    re.ASCII,
)
_SQL_PIECE = re.compile(r""" ?(?:'(?:[^']|'')*'|"[^"]*"|\w+(?:\.[\w*]+)*|[-+*/%=<>!|:,()])""", re.ASCII)
_SQL_WORDS = """
    explain analyze select distinct from where join inner left right outer full cross group order by having
    limit offset union all insert into values update set delete create drop alter truncate unique table index
    view add column rename not null is like ilike between case when then else end asc desc returning exists
    primary key default interval cascade over partition conflict do nothing if using
"""
_SQL_KEYWORDS = frozenset(_SQL_WORDS.split())
# English has these too, so in lower case they go on only before a bracket or a comparison.
_SQL_OR_ENGLISH = frozenset({"and", "or", "on", "in", "as", "to", "with"})
_SQL_ENDINGS = frozenset({"asc", "desc", "null", "end", "key", "cascade", "nothing", "unique"})
_GOES_ON = re.compile(r" ?\(| [\w.]+ ?(?:[=<>!(,)]|(?:is|like|in|between|from|join|where|and) )", re.ASCII)
_SQL_SIGN = re.compile(r"[*=(<>_]| (?:order|group) by | limit \d")

_CELL_FORMULA = re.compile(r"(?<![\w=<>!])=(?=[a-z][a-z0-9.]*\(|\$?[a-z]{1,3}\$?[0-9]|\w+!|\()", re.ASCII)
_OPERATOR = re.compile(r" [-+*/&^<>=]{1,2} (?=\S)")
_TERM = r"\(?(?:[0-9.]{0,12}(?:[a-z]{2,4}\([^()]{1,20}\)|[a-z])|[0-9]{1,12}(?:\.[0-9]{1,6})?)\)?"
_ALGEBRA = re.compile(rf"(?<![\w.^*/:]){_TERM}(?: ?(?:\*\*|[-+*/^]) ?{_TERM}){{1,40}}(?![\w*/])", re.ASCII)
_UNIT_OF_MEASURE = re.compile(r"(?:[0-9.]+ ?)?[a-z](?:/[a-z])?\^[23]")

_FIELD = r"(?:\*|[0-9]{1,2})[0-9*/,-]{0,20}"
_CRON = re.compile(
    rf"(?<![\w*/,-]){_FIELD}(?: {_FIELD}){{3}} (?:\*|[0-7](?:[,-][0-7])*|[a-z]{{3}}-[a-z]{{3}})(?![\w*])"
)
_FLAG = re.compile(r"(?<= )--?[a-z]")
_SHELL_WORD = re.compile(rf"""(?:"[^"]*"|'[^']*'|[^\s"'`，。、{HAN}])+""")


def find_programs(text: Text) -> Iterator[Span]:
    finders: dict[Form, Iterator[tuple[int, int]]] = {
        "sql": _statements(text),
        "formula": _formulas(text.lower),
        "schedule": (match.span() for match in _CRON.finditer(text.lower) if "*" in match[0]),
        "command": _commands(text.lower),
    }
    for form, places in finders.items():
        for start, end in places:
            yield Span("code", start, end, text.words(start, end), form=form)


def _statements(text: Text) -> Iterator[tuple[int, int]]:
    """ "Select a seat from the list" is English: in lower case, SQL shows some sign of being SQL."""
    at = 0
    while match := _SQL_START.search(text.lower, at):
        shouted = text.plain[match.start() : match.start() + 4].isupper()
        at = _end_of_statement(text, match.start(), shouted)
        if at >= match.end() and (shouted or _SQL_SIGN.search(text.lower, match.start(), at)):
            yield match.start(), at + text.lower.startswith(";", at)
        at = max(at, match.start() + 1)


def _end_of_statement(text: Text, start: int, shouted: bool) -> int:
    """A name must follow a keyword or an operator. The first word that does not is the request's again."""
    at = end = start
    depth, wants_name = 0, True
    while match := _SQL_PIECE.match(text.lower, at):
        piece, at = match[0].strip(), match.end()
        upper = text.plain[match.start() : at].isupper()
        if piece in "()":
            depth += 1 if piece == "(" else -1
            wants_name = piece == "("
        elif piece in _SQL_KEYWORDS and (upper or not shouted):
            wants_name = piece not in _SQL_ENDINGS
        elif piece in _SQL_OR_ENGLISH and (upper or (not shouted and _GOES_ON.match(text.lower, at))):
            wants_name = True
        elif piece == "," and not depth and _ends_at_comma(text.lower, start, at):
            break
        elif len(piece) == 1 and not piece.isalnum():
            wants_name = piece != "*" or not wants_name
        elif (
            depth
            or (wants_name and not is_function(piece[:20].strip("'\"") or "x"))
            or upper
            or (wants_name and (len(piece) == 1 or piece[0] in "'\""))
        ):
            wants_name = False
        elif not _is_alias(text, piece, at):
            break
        if depth < 0:
            break
        end = at if not wants_name and not depth else end
    return end


def _ends_at_comma(lower: str, start: int, at: int) -> bool:
    """Outside brackets, only a list goes on after a comma, and a condition is none."""
    clauses = re.findall(
        r"\b(select|from|set|by|values|where|limit|having|returning)\b", lower[max(start, at - 300) : at]
    )
    counts = re.match(r" \d+ [a-z]", lower[at : at + 20])  # ", 50 rows at most"
    return bool(counts) or not clauses or clauses[-1] in ("from", "where", "limit", "having")


def _is_alias(text: Text, word: str, end: int) -> bool:
    following = _SQL_PIECE.match(text.lower, end)
    return len(word) <= 2 and following is not None and following[0].strip() in _SQL_KEYWORDS | {"on", ","}


def _formulas(lower: str) -> Iterator[tuple[int, int]]:
    end = 0
    for match in _CELL_FORMULA.finditer(lower):
        if match.start() >= end:
            end = _end_of_formula(lower, match.start())
            yield match.start(), end
    if "^" in lower or "*" in lower:
        for match in _ALGEBRA.finditer(lower):
            powered = "^" in match[0] or "*" in match[0]
            if powered and re.search("[a-z]", match[0]) and not _UNIT_OF_MEASURE.fullmatch(match[0]):
                yield match.span()


def _end_of_formula(lower: str, at: int) -> int:
    depth = 0
    while at < len(lower):
        char = lower[at]
        if not depth and (operator := _OPERATOR.match(lower, at)):
            at = operator.end()
            continue
        ends_sentence = char in ".:" and not lower[at + 1 : at + 2].strip()
        if not depth and (char in " \n,;)?" or ends_sentence or not char.isascii()):
            break
        depth += (char == "(") - (char == ")")
        at += 1
    return at


def _commands(lower: str) -> Iterator[tuple[int, int]]:
    """From the word before the first flag to the last flag. Binding may take more words on either side."""
    if not _FLAG.search(lower):
        return
    words = list(_SHELL_WORD.finditer(lower))
    start = end = None
    for index, word in enumerate(words[1:], 1):
        joined = lower[words[index - 1].end() : word.start()] == " " and words[index - 1][0][-1] not in ",:"
        if (
            start is not None
            and end is not None
            and (not joined or (word[0].isalpha() and is_function(word[0])))
        ):
            yield start, end
            start = None
        if joined and _FLAG.match(lower, word.start()) and not words[index - 1][0].isdigit():
            if start is None and is_function(words[index - 1][0].lstrip("(") or "("):
                continue
            if start is None:
                start = words[index - 1].end() - len(words[index - 1][0].lstrip("("))
            end = word.start() + len(word[0].rstrip(".,;:?!)"))
    if start is not None and end is not None:
        yield start, end
