"""A small chat model behind an OpenAI-compatible endpoint on loopback. Needs the `models` extra."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

_MOST_TOKENS = 64


class ChatModel:
    """A local model that answers a chat completion request."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

    def complete(self, request: dict[str, Any]) -> dict[str, Any]:
        system, *rest = request["messages"]
        # The model was not trained to call tools, and names none unaided. So the server opens a call of the
        # first one, and the model makes up the arguments.
        tool = request["tools"][0]["function"]
        names = list(tool["parameters"]["properties"])
        told = f"{system['content']}\n\n{tool['name']}({', '.join(names)}): {tool['description']}"
        opening = "{" + "".join(f'"{name}":' for name in names[:1])
        prompt = self._tokenizer.apply_chat_template(
            [{"role": "system", "content": told}, *rest], tokenize=False, add_generation_prompt=True
        )
        given = self._tokenizer(
            f'{prompt}{{"name": "{tool["name"]}", "arguments": {opening}', return_tensors="pt"
        )
        length = given["input_ids"].shape[1]
        tokens = self._model.generate(
            **given,
            max_new_tokens=_MOST_TOKENS,
            do_sample=False,
            stop_strings=["}"],
            tokenizer=self._tokenizer,
        )[0, length:]
        written = opening + self._tokenizer.decode(tokens, skip_special_tokens=True)
        call = {"name": tool["name"], "arguments": written[: written.find("}") + 1] or written}
        message = {"role": "assistant", "tool_calls": [{"id": "0", "type": "function", "function": call}]}
        return {
            "id": "local",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": length, "completion_tokens": len(tokens)},
        }


@contextmanager
def serving(name: str) -> Iterator[str]:
    """Yields the `api_base`."""
    model = ChatModel(name)

    class Handler(BaseHTTPRequestHandler):
        """Passes each POST to the model."""

        def do_POST(self) -> None:
            reply = model.complete(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
