"""Words that stand for an id: names, pronouns and positions. Each is resolved before the call is judged."""
