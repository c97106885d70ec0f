import pytest

from reach_router import Router

NLU = """\
version: "3.1"
nlu:
- intent: book_train
  examples: |
    - a train to [NYC]{"entity": "city", "role": "to"}
    - train from [Boston]{"entity": "city", "role": "from"} in [first class](seat:first)
    - book a train
- intent: order_pizza
  examples:
  - text: |
      a pizza with [ham](topping) and [olives][{"entity": "topping"}]
    metadata: {sentiment: neutral}
- intent: greet
  examples: |
    - hello
    - hi [there]{broken}
- synonym: New York
  examples: |
    - NYC
    - the big apple
- lookup: city
  examples: |
    - Tulsa
"""


@pytest.fixture
def bot(bench):
    bench.write("bot/data/nlu.yml", NLU)
    bench.write("bot/domain.yml", "intents: [greet, {restart: {}}]\nentities: [city, time]")
    bench.write("bot/tests/nlu.yml", "nlu: [{intent: held_out, examples: '- unseen'}]")
    bench.write("bot/deploy.yml", "{{ a template: [")
    return bench.folder / "bot"


def test_intents_entities_synonyms_and_lookups(bench, bot):
    report = bench.report("rasa", bot)
    assert {tool.id: [(entry.text, entry.arguments) for entry in tool.examples] for tool in bench.tools} == {
        "book_train": [
            ("a train to NYC", {"to_city": "New York"}),
            ("train from Boston in first class", {"from_city": "Boston", "seat": "first"}),
            ("book a train", {}),
        ],
        "order_pizza": [("a pizza with ham and olives", {"topping": ["ham", "olives"]})],
        "greet": [("hello", None)],
    }
    assert "nlu.yml:13: cannot read the annotation" in report["skipped"][0]
    assert [note.rpartition(": ")[2] for note in report["notes"]] == ["restart", "time"]
    decision = Router.load(bench.project).route("a train from tulsa to the big apple")
    assert (decision.tool, decision.arguments) == (
        "book_train",
        {"from_city": "Tulsa", "to_city": "New York"},
    )


def test_both_sides_may_add_and_remove_examples_and_phrases(bench, bot):
    bench.report("rasa", bot)
    bench.edit("index/bot.yaml", "- hello", "- howdy")
    bench.edit("rules/bot.yaml", "the big apple", "the big apple, Gotham")
    newer = NLU.replace("- hello", "- hello\n    - good day").replace("- the big apple", "- Manhattan")
    bench.report("rasa", bench.write("bot/data/nlu.yml", newer))
    assert [example.text for example in bench.tools["greet"].examples] == ["howdy", "good day"]
    phrases = {phrase for name, _, phrase in bench.tools.meanings["book_train"] if name == "to_city"}
    assert phrases == {"tulsa", "new york", "nyc", "gotham", "manhattan"}


def test_a_removed_intent_takes_its_synonyms_along(bench, bot):
    bench.report("rasa", bot)
    bench.write("bot/data/nlu.yml", "nlu:\n" + NLU[NLU.index("- intent: order_pizza") :])
    assert (bench.report("rasa", bot)["removed"], bench.tools.meanings) == (["book_train"], {})


def test_what_holds_no_training_data_is_refused(bench, bot):
    assert "no intents with examples" in bench.refusal("rasa", bot / "domain.yml")
    assert "rasa data convert" in bench.refusal("rasa", bench.write("nlu.md", "## intent:greet"))


def test_quotes_around_an_entity_are_no_part_of_its_name(bench):
    lines = ["[savings](account)", '[checking]("account")', "[cc]('account':'credit')"]
    bench.report("rasa", bench.write("nlu.yml", {"nlu": [{"intent": "balance", "examples": lines}]}))
    found = [example.arguments for example in bench.tools["balance"].examples]
    assert found == [{"account": value} for value in ("savings", "checking", "credit")]
