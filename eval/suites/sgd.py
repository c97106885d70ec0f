"""The Schema-Guided Dialogue set: the first turn of each dialogue, with descriptions only."""

from datetime import datetime
from pathlib import Path
from typing import Any

from reach_router.evaluation.dataset import Case
from suites.suite import OpenCase, Split, SuitePart, ToolSpec, object_schema, read_json, tool

_NOW = datetime(2019, 3, 1)


def sgd(data: Path, split: Split) -> list[SuitePart]:
    folder = data / "sgd/dev"
    turns = [
        dialogue["turns"][0]
        for path in sorted(folder.glob("dialogues_*.json"))
        for dialogue in read_json(path)
    ]
    opening = sorted({turn["frames"][0]["service"] for turn in turns})
    lowest = {name.split("_")[0]: name for name in reversed(opening)}
    offered = asked = set(lowest.values())
    if split == "dev":  # another service of a domain stands in for the lowest-numbered
        offered = set({name.split("_")[0]: name for name in opening}.values())
        asked = offered - asked
    tools = {
        spec["tool"]: spec
        for service in read_json(folder / "schema.json")
        if service["service_name"] in offered
        for spec in _tools(service)
    }
    cases = [_case(turn, tools) for turn in turns if turn["frames"][0]["service"] in asked]
    return [SuitePart(list(tools.values()), cases)]


def _tools(service: dict[str, Any]) -> list[ToolSpec]:
    slots = {slot["name"]: _property(slot) for slot in service["slots"]}
    return [
        tool(
            f"{service['service_name']}.{intent['name']}",
            intent["description"],
            parameters=object_schema(
                {name: slots[name] for name in [*intent["required_slots"], *intent["optional_slots"]]},
                intent["required_slots"],
            ),
        )
        for intent in service["intents"]
    ]


def _property(slot: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "string", "description": slot["description"]}
    if slot["is_categorical"]:
        return schema | {"enum": slot["possible_values"]}
    return schema | {"format": "date"} if "date" in slot["name"].split("_") else schema


def _case(turn: dict[str, Any], tools: dict[str, ToolSpec]) -> Case:
    frame = turn["frames"][0]
    name = f"{frame['service']}.{frame['state']['active_intent']}"
    answers = {
        action["slot"]: action["values"] + action["canonical_values"]
        for action in frame["actions"]
        if action["act"] == "INFORM"
    }
    missing = [slot for slot in tools[name]["parameters"]["required"] if slot not in answers]
    return OpenCase.of(turn["utterance"], name, [answers], missing=missing, now=_NOW)
