"""The names in a request, and the things that the lookups have under them."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.kinds import Kind, kind_of
from reach_router.catalog.tables import LookupEntry
from reach_router.language.lexicon import words
from reach_router.language.text import is_han
from reach_router.routing.references.directory import MOST_OPTIONS, Directory, Grade, NameHit, name_words
from reach_router.routing.references.listings import Directories
from reach_router.routing.references.mention import Referent, Selection, ThingMention
from reach_router.routing.references.wording import NameGuess, RequestWords

_MOST_SEARCHES = 5  # names, in one request
_MOST_LISTED = 20
_WITHIN_A_PART = frozenset({"", "'s", "-", "的", "·", "&", "'"})
_QUALIFYING = _WITHIN_A_PART - {"&"}  # "Acme's renewal"
_QUALIFIED = frozenset({"of", "for", "at", "with", "from"})  # "the renewal for Acme"


class NameFinder:
    """`lookups` are those of the tools that the request may be for, the likeliest first."""

    def __init__(self, wording: RequestWords, catalog: Catalog, lookups: Mapping[Kind, LookupEntry]) -> None:
        self._wording = wording
        self._lookups = lookups
        self._catalog = catalog
        self._opened: dict[Kind, list[Directory]] = {}
        self._has_asked = False

    def open(self, directories: Directories, guesses: list[NameGuess]) -> None:
        self._has_asked = True
        for kind, lookup in self._lookups.items():
            found = (
                self._searched(directories, lookup, guesses) if lookup.search else [directories.open(lookup)]
            )
            if None not in found:
                self._opened[kind] = [one for one in found if one]

    def open_cached(self, directories: Directories) -> None:
        cached = ((kind, directories.cached(lookup)) for kind, lookup in self._lookups.items())
        self._opened = {kind: [directory] for kind, directory in cached if directory}

    @property
    def kinds(self) -> Collection[Kind]:
        """Those whose lists it has."""
        return self._opened.keys()

    def linked_kinds(self) -> set[Kind]:
        """Of the other ids that the rows hold."""
        rows = (
            (kind, one.things[0].row or {}) for kind, own in self._opened.items() for one in own if one.things
        )
        return {self._kind_of(name, kind) for kind, row in rows for name in row} - self._lookups.keys()

    def _kind_of(self, field: str, listed: Kind) -> Kind:
        return kind_of(field, self._catalog[self._lookups[listed].source])

    def use(self, kind: Kind, directory: Directory) -> None:
        self._opened[kind] = [directory]

    def _searched(
        self, directories: Directories, lookup: LookupEntry, guesses: list[NameGuess]
    ) -> list[Directory | None]:
        """A name that finds nothing is tried by its first word, since the rest may be another field's."""
        found = []
        for guess in sorted(guesses, key=lambda one: not one.marked)[:_MOST_SEARCHES]:
            said = self._words(guess.start, guess.end)
            first = said[:2] if is_han(said[0]) else said.split()[0]
            directory = directories.open(lookup, said)
            if directory and not directory.things and first != said:
                directory = directories.open(lookup, first)
            found.append(directory)
        return found

    def _words(self, start: int, end: int) -> str:
        value = self._wording.request.value_at(start)
        is_quoted = value and value.kind == "quoted" and (value.start, value.end) == (start, end)
        return (str(value.value).strip() if value and is_quoted else "") or self._wording.request.text.words(
            start, end
        )

    @cached_property
    def matched(self) -> list[ThingMention]:
        """The longest names that do not overlap, in order."""
        said = name_words(self._wording.lower)
        spans: dict[tuple[int, int], dict[Kind, tuple[NameHit, Directory]]] = {}
        for kind, directories in self._opened.items():
            for directory in directories:
                for hit in filter(self._is_a_name, directory.hits(said)):
                    known = spans.setdefault(self._with_its_marks(hit), {})
                    if kind not in known or (hit.grade, len(hit.things)) > _strength(known[kind][0]):
                        known[kind] = hit, directory
        chosen: list[tuple[int, int]] = []
        for start, end in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
            if not any(start < last and first < end for first, last in chosen):
                chosen.append((start, end))
        mentions: list[ThingMention] = []
        for start, end in sorted(chosen):
            first, last = self._wording.widened(start, end)
            # Where two names touch, neither is the rest of the other.
            first = start if any(first < other <= start for _, other in chosen) else first
            last = end if any(end <= other < last for other, _ in chosen) else last
            referents = self._referents(spans[start, end], first, last, is_near=(first, last) != (start, end))
            if not mentions or mentions[-1].end <= first:
                mentions.append(ThingMention(first, last, referents))
        return mentions

    def _is_a_name(self, hit: NameHit) -> bool:
        wording = self._wording
        for value in wording.request.values_in(hit.start, hit.end):
            rest = wording.lower[value.start : hit.start] + wording.lower[hit.end : value.end]
            if value.kind != "number" and name_words(rest):  # a part of a quotation, a path or an address
                return False
        namelike = wording.namelike_in(hit.start, hit.end)
        if hit.grade > Grade.PART:
            return any(namelike)
        said = name_words(wording.lower[hit.start : hit.end])
        gaps = (wording.lower[hit.start + one.end : hit.start + other.start] for one, other in pairwise(said))
        is_plain = all(gap.strip() in _WITHIN_A_PART for gap in gaps)
        pieces = wording.pieces(hit.start, hit.end)
        ends = (
            namelike[at] or (pieces[at].word.isascii() and pieces[at].word in words("light"))
            for at in (0, -1)
        )
        return is_plain and any(namelike) and all(ends)

    def _with_its_marks(self, hit: NameHit) -> tuple[int, int]:
        """Its quotation marks, the 's of Macy's, or a closing bracket."""
        lower, value = self._wording.lower, self._wording.request.value_at(hit.start)
        if value and value.kind == "quoted":
            return value.start, value.end
        own = (mark for mark in ("'s", ")") if all(str(one.name).endswith(mark) for one in hit.things))
        return hit.start, hit.end + sum(len(mark) for mark in own if lower.startswith(mark, hit.end))

    def _referents(
        self, hits: dict[Kind, tuple[NameHit, Directory]], start: int, end: int, *, is_near: bool
    ) -> tuple[Referent, ...]:
        named = [kind for kind in self._lookups if self._has_noun(start, end, kind)]
        hits = {kind: hits[kind] for kind in named if kind in hits} or hits
        best = max(hit.grade for hit, _ in hits.values())
        referents = []
        for kind, (hit, directory) in hits.items():
            grade = Grade.NEAR if is_near else hit.grade
            doubt = None
            if grade == Grade.NEAR:
                doubt = "near_name"
            elif len(hit.things) > 1:
                doubt = "ambiguous_name"
            elif not directory.complete:
                doubt = "incomplete_lookup"
            # "Delete Globex" is about the customer, though only a deal with that word can be deleted.
            is_doubtful = grade < Grade.SHORT or (grade < best and grade < Grade.WHOLE)
            target = Selection(
                self._words(start, end), hit.things, doubt, "near_name" if is_doubtful else None
            )
            referents.append(Referent(kind, (target,), "lookup", grade))
        return tuple(sorted(referents, key=lambda one: -one.grade))

    def _has_noun(self, start: int, end: int, kind: Kind) -> bool:
        """As in "customer Acme" and "the Acme account". "Acme deals" are not a deal named Acme."""
        wording = self._wording
        after = wording.noun_after(end, kind.noun)
        if after is not None and wording.is_singular(end, after):
            return True
        return wording.noun_before(start, kind.noun) is not None

    def unmatched(self, guess: NameGuess) -> ThingMention:
        """A name that no list has, or that has not been looked up."""
        said, referents = name_words(self._wording.lower[guess.start : guess.end]), []
        named = [
            kind for kind in self._lookups if self._wording.noun_before(guess.start, kind.noun) is not None
        ]
        for kind in named or self._lookups:
            directories = self._opened.get(kind)
            alike = tuple(thing for one in directories or () for thing in one.resembling(said))
            if directories is None:
                doubt = "lookup_failed" if self._has_asked else "lookup_due"
            elif alike:
                doubt = "near_name"
            else:
                doubt = "unknown_name" if all(one.complete for one in directories) else "incomplete_lookup"
            target = Selection(self._words(guess.start, guess.end), alike, doubt)
            referents.append(Referent(kind, (target,), "lookup", Grade.NEAR))
        return ThingMention(
            guess.start, guess.end, tuple(sorted(referents, key=lambda one: not one.is_found))
        )

    def qualified(self, mentions: list[ThingMention]) -> list[ThingMention]:
        """With "Globex pilot" as the pilot that is Globex's, and "the Globex deal" as its one deal."""
        merged: list[ThingMention] = []
        for mention in mentions:
            gap = self._wording.lower[merged[-1].end : mention.start].split() if merged else [","]
            gap = [word for word in gap if not self._wording.is_noun(word) and word != "the"]
            joined = None
            if "".join(gap) in _QUALIFYING:
                joined = tuple(self._narrowed(mention, merged[-1]))
            elif "".join(gap) in _QUALIFIED:
                joined = tuple(self._narrowed(merged[-1], mention))
            merged.append(ThingMention(merged.pop().start, mention.end, joined) if joined else mention)
        return [self._owned(mention) or mention for mention in merged]

    def _narrowed(self, thing: ThingMention, owner: ThingMention) -> Iterator[Referent]:
        said = self._words(min(thing.start, owner.start), max(thing.end, owner.end))
        for referent in thing.referents:
            [target] = referent.targets
            linked = self._linked(referent.kind, target, owner)
            if linked is not None:
                if not linked.things:
                    linked = target._replace(doubt="near_name")
                elif target.doubt not in (None, "ambiguous_name") or len(target.things) > MOST_OPTIONS:
                    linked = linked._replace(doubt=target.doubt)
                yield referent._replace(targets=(linked._replace(words=said),))

    def _owned(self, owner: ThingMention) -> ThingMention | None:
        wording = self._wording
        at = wording.past(owner.end, ("'s", "的"))
        for kind, directories in self._opened.items():
            end = wording.noun_after(at, kind.noun)
            if end is None or self._lookups[kind].search or not wording.is_singular(at, end):
                continue
            everything = Selection(self._words(owner.start, end), tuple(directories[0].things))
            if (linked := self._linked(kind, everything, owner)) and linked.things:
                doubt = linked.doubt or (None if directories[0].complete else "incomplete_lookup")
                return ThingMention(
                    owner.start, end, (Referent(kind, (linked._replace(doubt=doubt),), "lookup"),)
                )
        return None

    def _linked(self, kind: Kind, target: Selection, owner: ThingMention) -> Selection | None:
        """The target's things whose rows hold the owner's id. `None` if they have no field for one."""
        fields = (target.things[0].row or {}) if target.things else {}
        for referent in owner.referents:
            [own] = referent.targets
            links = [name for name in fields if self._kind_of(name, kind) == referent.kind]
            if links and referent.kind != kind and own.things:
                ids = {str(thing.value) for thing in own.things}
                things = [one for one in target.things if str((one.row or {}).get(links[0])) in ids]
                doubt = "ambiguous_name" if len(things) > 1 else own.doubt and "near_name"
                unsure = target.doubt_of_a_write or own.doubt_of_a_write
                return Selection(target.words, tuple(things[: MOST_OPTIONS + 1]), doubt, unsure)
        return None

    def are_listed(self, one: ThingMention | NameGuess, other: ThingMention | NameGuess) -> bool:
        gap = self._wording.lower[one.end : other.start].replace(",", " , ").split()
        gap = [word for word in gap if not self._wording.is_noun(word) and word != "the"]
        return bool(gap) and set(gap) <= words("list_separator") - {"or", "或", "或者", "/", ";"}

    def listed(self, mentions: list[ThingMention]) -> list[ThingMention]:
        """With "Acme, Globex and Initech" as one mention of three things."""
        merged: list[ThingMention] = []
        for mention in mentions:
            others = {one.kind: one for one in mention.referents}
            joined = [
                one._replace(
                    targets=(*one.targets, *others[one.kind].targets),
                    grade=min(one.grade, others[one.kind].grade),
                )
                for one in (merged[-1].referents if merged and self.are_listed(merged[-1], mention) else ())
                if one.kind in others and len(one.targets) < _MOST_LISTED
            ]
            merged.append(ThingMention(merged.pop().start, mention.end, tuple(joined)) if joined else mention)
        return merged


def _strength(hit: NameHit) -> tuple[Grade, int]:
    return hit.grade, len(hit.things)
