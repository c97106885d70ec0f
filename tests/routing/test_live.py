from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Event

import pytest

from reach_router import InputError, ProjectError, Router
from reach_router.matching.retrieval.onnx_encoder import OnnxEncoder

WEATHER = {
    "tool": "weather",
    "description": "Get the weather forecast",
    "effect": "read",
    "parameters": {"type": "object", "properties": {"days": {"type": "integer"}}},
    "examples": ["will it rain", {"text": "is it sunny outside", "arguments": {}}],
    "execution": {"type": "python", "function": "builtins:dict", "timeoutMs": 5000},
    "result": {"maxItems": 3},
}
MUSIC = {"tool": "music", "description": "Play a song", "examples": ["put on some jazz"]}


@pytest.fixture
def encoded(monkeypatch):
    """The texts that the real encoder is given."""
    texts, encode = [], OnnxEncoder.encode

    def spy(self, text, *role, **named):
        texts.append(text)
        return encode(self, text, *role, **named)

    monkeypatch.setattr(OnnxEncoder, "encode", spy)
    return texts


def test_a_registration_serves_at_once_and_after_a_restart(shop_folder):
    router = Router.load(shop_folder)
    router.register(WEATHER | {"description": "An older text"})
    tool = router.register(WEATHER)
    router.register(MUSIC)
    assert router.ask("will it rain").ok
    restarted = Router.load(shop_folder)
    assert restarted.tools["weather"].model_dump() == tool.model_dump()
    assert list(restarted.tools.by_id) == list(router.tools.by_id)
    restarted.unregister("weather")
    assert restarted.route("will it rain").tool is None
    router.reload()
    assert router.call("weather").error.code == "unknown_tool"


def test_a_refused_change_changes_nothing(shop_folder):
    router = Router.load(shop_folder)
    with pytest.raises(ProjectError, match="did you mean 'examples'"):
        router.register(MUSIC | {"exmples": []})
    with pytest.raises(InputError, match=r"index/orders\.yaml:\d+"):
        router.register(MUSIC | {"tool": "order.get"})
    with pytest.raises(InputError, match=r"index/orders\.yaml:\d+"):
        router.unregister("order.get")
    with pytest.raises(InputError, match="no tool 'music'"):
        router.unregister("music")
    assert len(router.tools) == len(Router.load(shop_folder).tools) == 14


def test_reload_takes_sound_files_and_outlives_broken_ones(shop_folder):
    router = Router.load(shop_folder)
    router.register(MUSIC)
    (shop_folder / "index/music.yaml").write_text("{tool: music, description: Play an album}")
    router.reload()
    (shop_folder / "index/music.yaml").write_text("{")
    with pytest.raises(ProjectError):
        router.reload()
    assert router.tools["music"].description == "Play an album"


@pytest.mark.parametrize("stored", [True, False])
def test_only_new_texts_are_encoded(shop_folder, encoded, stored):
    router = Router.load(shop_folder, prepare=False) if stored else Router([WEATHER])
    router.register(MUSIC)
    encoded.clear()
    router.register(MUSIC | {"examples": ["put on some jazz", "play the blues"]})
    assert encoded == ["play the blues"]
    router.unregister("music")
    router.reload()
    assert encoded == ["play the blues"]


def test_a_definition_is_copied():
    definition = deepcopy(WEATHER)
    routers = [Router([definition]), Router()]
    routers[1].register(definition)
    definition["parameters"]["properties"].clear()
    assert [router.tools["weather"].parameters for router in routers] == [WEATHER["parameters"]] * 2


def test_threads_route_while_the_catalogue_changes():
    router, done = Router([WEATHER]), Event()

    def keep_routing():
        seen = set()
        while not (done.is_set() and seen):
            seen.add(router.route("will it rain").tool)
        return seen

    def change(number):
        router.register(MUSIC | {"tool": f"music{number}"})
        router.register(MUSIC | {"tool": f"gone{number}"})
        router.unregister(f"gone{number}")

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(keep_routing) for _ in range(2)]
        try:
            list(pool.map(change, range(4)))
        finally:
            done.set()
    assert [reader.result() for reader in readers] == [{"weather"}] * 2
    assert set(router.tools.by_id) == {"weather", "music0", "music1", "music2", "music3"}
