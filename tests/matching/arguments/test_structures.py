from datetime import datetime

import pytest

from reach_router import Router

NOW = datetime.fromisoformat("2026-03-11T10:00:00+00:00")
TEXT, COUNT = {"type": "string"}, {"type": "integer"}
LINES = {"type": "array", "items": {"type": "object", "properties": {"name": TEXT, "quantity": COUNT}}}
CHANGE = {
    "owner": TEXT | {"description": "Repository owner"},
    "repo": TEXT | {"description": "Repository name"},
    "number": COUNT | {"description": "Pull request number"},
}
POINT = {"type": "object", "properties": {"x": COUNT, "y": COUNT}}
MUGS = [{"name": "mugs", "quantity": 3}, {"name": "plates", "quantity": 2}]


def described(description, schema=TEXT):
    return schema | {"description": description}


@pytest.mark.parametrize(
    ("text", "properties", "arguments"),
    [
        ("order 3 mugs and 2 plates", {"items": LINES}, {"items": MUGS}),
        ('order the items [{"name": "mugs", "quantity": 3}]', {"items": LINES}, {"items": MUGS[:1]}),
        ('move to {"x": 4, "y": 9}', {"point": POINT}, {"point": {"x": 4, "y": 9}}),
        (
            "deploy with the labels env=prod and replicas=3",
            {"labels": {"type": "object"}},
            {"labels": {"env": "prod", "replicas": 3}},
        ),
        (
            "deploy with the labels env=prod tier=web",
            {"labels": {"type": "object"}},
            {"labels": {"env": "prod", "tier": "web"}},
        ),
        ("price a room of 420 square feet", {"square_feet": COUNT}, {"square_feet": 420}),
        ("schedule it in the time zone of Berlin", {"timeZone": TEXT}, {"timeZone": "Europe/Berlin"}),
        ('react with ":wave:"', {"emoji": described("Its name, without colons")}, {"emoji": "wave"}),
        ("join #ops", {"channel": described("Name without the leading #")}, {"channel": "ops"}),
        ("show acme/api#12", CHANGE, {"owner": "acme", "repo": "api", "number": 12}),
        (
            "show https://forge.example/acme/api/pull/12",
            CHANGE,
            {"owner": "acme", "repo": "api", "number": 12},
        ),
        (
            "list events since 2026-03-10 14:00",
            {"since": described("Unix seconds", COUNT)},
            {"since": 1773151200},
        ),
        (
            "list events since 2026-03-10 14:00",
            {"since": described("ISO 8601 timestamp")},
            {"since": "2026-03-10T14:00:00Z"},
        ),
        ("get the time in Sydney", {"timezone": described("IANA name")}, {"timezone": "Australia/Sydney"}),
        ("translate it into French", {"language": described("ISO 639-1 code")}, {"language": "fr"}),
        (
            "post the message Running late, start without me",
            {"message": TEXT},
            {"message": "Running late, start without me"},
        ),
        ("create a tab called Budget", {"name": described("Name of the new tab")}, {"name": "Budget"}),
        (
            "copy the file to /b/two.txt from /a/one.txt",
            {"destination": TEXT, "source": TEXT},
            {"source": "/a/one.txt", "destination": "/b/two.txt"},
        ),
        ("list the boards for me", {"cursor": TEXT, "name": TEXT}, {}),
    ],
)
def test_values_take_the_shape_that_the_schema_asks_for(text, properties, arguments):
    parameters = {"properties": properties, "required": list(arguments)}
    tool = {"tool": text.split()[0], "description": text.split()[0], "parameters": parameters}
    assert Router([tool]).route(text, tool=tool["tool"], now=NOW).arguments == arguments


def test_a_docstring_describes_parameters_that_the_schema_does_not():
    description = "Wait a while.\n\nArgs:\n    span (int): How long, in seconds.\n\nReturns:\n    Nothing."
    router = Router(
        [{"tool": "wait", "description": description, "parameters": {"properties": {"span": COUNT}}}]
    )
    assert router.route("wait 3 minutes").arguments == {"span": 180}


def decided(text, **properties):
    parameters = {"properties": properties, "required": list(properties)}
    tool = {"tool": text.split()[0], "description": text.split()[0], "parameters": parameters}
    return Router([tool]).route(text, tool=tool["tool"], now=NOW)


@pytest.mark.parametrize(
    ("stated", "zone"),
    [
        ("15:00 Europe/Dublin", "Europe/Dublin"),
        ("3pm New York time", "America/New_York"),
        ("15:00 UTC", "UTC"),
    ],
)
def test_the_zone_of_a_time_fills_a_parameter_of_its_own(stated, zone):
    zones = {f"{end}_zone": described(f"IANA name to convert {end}") for end in ("from", "to")}
    decision = decided(f"convert {stated} to Asia/Tokyo", time=described("HH:MM"), **zones)
    assert decision.arguments == {"time": "15:00", "from_zone": zone, "to_zone": "Asia/Tokyo"}


@pytest.mark.parametrize(("zone", "is_lost"), [("Tokyo time", True), ("UTC", False)])
def test_a_zone_that_a_bare_time_would_lose_is_a_question(zone, is_lost):
    decision = decided(f"ring at 3pm {zone}", time=described("HH:MM"))
    assert ("unbound_value" in [issue.code for issue in decision.issues]) == is_lost


@pytest.mark.parametrize("unit", ["m/s", "km/h", "ft/min"])
def test_a_unit_with_a_slash_is_no_literal_that_its_number_cuts(unit):
    decision = decided(f"drive at a speed of 25 {unit}", speed=described(f"Speed in {unit}", COUNT))
    assert decision.arguments == {"speed": 25}
    assert "uncertain_value" not in [issue.code for issue in decision.issues]


def test_the_tense_of_a_reason_does_not_choose_the_year_of_a_write():
    decision = decided("pause the ads until 23 March, their shop had a fire", until=TEXT | {"format": "date"})
    assert decision.arguments.get("until") != "2025-03-23"
    assert "2026-03-23" in [decision.arguments.get("until"), *decision.issues[0].options]


def test_a_text_keeps_the_bracket_that_it_opened():
    query = "query Item($id: ID!) { item(id: $id) { title } }"
    assert decided(f"send this: {query}", query=TEXT).arguments["query"].endswith("{ title } }")


@pytest.mark.parametrize(
    ("text", "arguments"), [("check my balance", {}), ("check my checking balance", {"account": "checking"})]
)
def test_a_word_of_the_tool_s_name_chooses_no_member_that_only_looks_like_it(text, arguments):
    parameters = {"properties": {"account": {"enum": ["checking", "savings"]}}, "required": ["account"]}
    tool = {
        "tool": "check_balance",
        "description": "Check a balance",
        "effect": "read",
        "parameters": parameters,
    }
    assert Router([tool]).route(text).arguments == arguments
