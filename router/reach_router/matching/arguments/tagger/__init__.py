"""Where a request states each argument, as learned from a tool's examples."""

from reach_router.matching.arguments.tagger.taggers import TaggedSpan, Taggers, Tagging

__all__ = ["TaggedSpan", "Taggers", "Tagging"]
