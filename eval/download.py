"""Download the public sets from their pinned commits. Files that are already there are kept."""

import argparse
import json
import sys
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from suites.slots import SNIPS_INTENTS

_CLINC = "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de"
_BANKING = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
_FEW_SHOT = "jianguoz/Few-Shot-Intent-Detection/fa9553312b1dba54b1be0aae2d30b13171f898e5"
_SNIPS = "sonos/nlu-benchmark/b86ac7f1577868c42158d0dec77db50956046696"
_TOOLE = "HowieHwong/MetaTool/35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb"
_BFCL = "ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8"
_SGD = "google-research-datasets/dstc8-schema-guided-dialogue/e852981ae34990f4358979625854259302feaa78"
_SMP = "OnionWang/SMP2019-ECDT-NLU/8a014cc516484257af71d5957e656fc51236501a"
_RECOGNIZERS = "microsoft/Recognizers-Text/90e968ea44dc8fda3f2e1c3e4b20aa233817488d"
_SEAL = "fairyshine/Seal-Tools/ce753ecd60ed08dd376984035de531ab8421f1c6"

# A local folder, the upstream folder, and the files in both.
_SOURCES = [
    ("clinc150", f"{_CLINC}/data", ["data_full.json"]),
    ("clinc150/train_10", f"{_FEW_SHOT}/Datasets/CLINC150/train_10", ["seq.in", "label"]),
    ("banking77", f"{_BANKING}/banking_data", ["train.csv", "test.csv"]),
    ("banking77/train_10", f"{_FEW_SHOT}/Datasets/BANKING77/train_10", ["seq.in", "label"]),
    (
        "snips",
        f"{_SNIPS}/2017-06-custom-intent-engines",
        [
            f"{intent}/{name}.json"
            for intent in SNIPS_INTENTS
            for name in (f"train_{intent}", f"train_{intent}_full", f"validate_{intent}")
        ],
    ),
    ("toole", f"{_TOOLE}/dataset", ["plugin_des.json"]),
    ("toole", f"{_TOOLE}/dataset/data", ["all_clean_data.csv", "multi_tool_query_golden.json"]),
    (
        "bfcl",
        f"{_BFCL}/berkeley-function-call-leaderboard/bfcl_eval/data",
        [f"BFCL_v4_{kind}.json" for kind in ("simple_python", "multiple", "irrelevance", "parallel_multiple")]
        + [
            f"possible_answer/BFCL_v4_{kind}.json"
            for kind in ("simple_python", "multiple", "parallel_multiple")
        ],
    ),
    (
        "sgd/dev",
        f"{_SGD}/dev",
        ["schema.json", *(f"dialogues_{number:03}.json" for number in (*range(1, 15), 16, 19, 20))],
    ),
    ("seal", f"{_SEAL}/Seal-Tools_Dataset", ["tool.jsonl", "dev.jsonl"]),
    ("smp2019", f"{_SMP}/dataSet", ["train.json"]),
    (
        "recognizers",
        f"{_RECOGNIZERS}/Specs/DateTime",
        ["English/DateTimeModel.json", "Chinese/DateTimeModel.json"],
    ),
]


def _files() -> Iterator[tuple[str, str]]:
    for local, upstream, names in _SOURCES:
        yield from ((f"{local}/{name}", f"{upstream}/{name}") for name in names)


def _cut(name: str, content: bytes) -> bytes:
    """The suites take the first turn of each dialogue, and every second date specification."""
    if name.startswith("sgd/dev/dialogues"):
        kept = [dialogue | {"turns": dialogue["turns"][:1]} for dialogue in json.loads(content)]
    elif name.startswith("recognizers/"):
        kept = json.loads(content)[::2]
    else:
        return content
    return json.dumps(kept, ensure_ascii=False).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--mirror", default="https://raw.githubusercontent.com", help="default: %(default)s")
    options = parser.parse_args()
    for name, upstream in _files():
        target = options.data / name
        if target.exists():
            continue
        url = f"{options.mirror.rstrip('/')}/{upstream}"
        print(name, file=sys.stderr)
        try:
            with urlopen(url, timeout=60) as response:
                content = _cut(name, response.read())
            target.parent.mkdir(parents=True, exist_ok=True)
            # An interrupted write must not pass for a whole file on the next run.
            partial = target.with_name(f"{target.name}.part")
            partial.write_bytes(content)
            partial.replace(target)
        except (OSError, HTTPException, ValueError) as error:
            sys.exit(f"{url}: {error}")


if __name__ == "__main__":
    main()
