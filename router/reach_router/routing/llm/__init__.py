"""The fallback: an untrusted LLM, asked only about what the local stages left open."""
