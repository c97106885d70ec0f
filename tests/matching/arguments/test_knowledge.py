import pytest

from reach_router import Router
from reach_router.matching.arguments.example_stats import ExampleStats
from reach_router.matching.arguments.knowledge import Knowledge
from reach_router.matching.arguments.tagger import fitting
from reach_router.matching.network import network, schema_cache


def everything(knowledge):
    example_stats, action = knowledge.profile.example_stats, knowledge.action
    sides = [
        {word: {slot.name for slot in slots} for word, slots in side.items()}
        for side in (example_stats.before, example_stats.after)
    ]
    values = {slot.name: seen for slot, seen in example_stats.values.items()}
    return (
        sides,
        values,
        example_stats.ignored_kinds,
        example_stats.stems,
        example_stats.spellings,
        action.kinds,
        action.keys,
        knowledge.habits,
    )


def test_notes_restore_all_that_a_study_found(shop):
    for tool in shop.tools:
        meanings = shop.tools.meanings.get(tool.id, ())
        studied = Knowledge(tool, meanings)
        assert everything(Knowledge(tool, meanings, studied.notes())) == everything(studied)


def test_only_a_changed_tool_is_studied_again(shop_folder, monkeypatch):
    Router.load(shop_folder, prepare=False)
    file = shop_folder / "index/extra.yaml"
    studied, study = [], ExampleStats.study
    monkeypatch.setattr(ExampleStats, "study", lambda *given: studied.extend(given[1]) or study(*given))
    for example in ("boil the kettle", "put the kettle on"):
        file.write_text(f"{{tool: kettle.boil, description: Boil water, examples: [{example}]}}")
        Router.load(shop_folder, prepare=False)
    assert [example.text for example in studied] == ["boil the kettle", "put the kettle on"]


def test_no_request_waits_for_a_tagger_even_after_a_registration(shop_folder, monkeypatch):
    router = Router.load(shop_folder)
    (shop_folder / ".reach/cache/taggers.sqlite").unlink()
    monkeypatch.setattr(fitting, "fit", lambda tool, *_: pytest.fail(f"{tool.id} was fitted again"))
    router.register({"tool": "kettle.boil", "description": "Boil water"})
    assert router.route("which orders has customer 48213 placed?").arguments == {"userId": "48213"}


def test_the_tools_of_a_named_plan_are_prepared_too(shop_folder, monkeypatch):
    prepared, texts_of = [], network.texts_of
    monkeypatch.setattr(network, "texts_of", lambda *texts: prepared.append(texts) or texts_of(*texts))
    (shop_folder / ".reach/cache/schemas.sqlite").unlink()
    router = Router.load(shop_folder)
    router.register({"tool": "kettle.boil", "description": "Boil water"})
    assert len(prepared) == len(router.tools)


def test_a_second_start_encodes_no_schema(shop_folder, monkeypatch):
    request = "refund 50 on order 408817"
    schema_cache._kept.clear()
    first = Router.load(shop_folder).route(request)
    schema_cache._kept.clear()
    monkeypatch.setattr(schema_cache, "_encode", lambda text: pytest.fail(f"{text} was encoded again"))
    again = Router.load(shop_folder).route(request)
    assert (again.status, again.arguments, again.chance) == ("ready", first.arguments, first.chance)
