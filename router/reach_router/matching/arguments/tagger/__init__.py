"""Where a request states each argument, as learned from a tool's examples."""

from reach_router.matching.arguments.tagger.taggers import Proposal, Taggers, Tagging

__all__ = ["Proposal", "Taggers", "Tagging"]
