"""Connects the demo product in server.py to caseload."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any
from urllib import request as http

from caseload import Reply, Request

URL = os.environ.get("PRODUCT_URL", "http://127.0.0.1:8765").rstrip("/")
WITHOUT_PROXY = http.build_opener(http.ProxyHandler({}))


def reply(request: Request) -> Reply:
    state = request["state"]
    if state is None or state["conversation"] != request["conversation"]:
        state = {"conversation": request["conversation"], "product_id": open_conversation(request)}

    bubbles: list[str] = []
    path = f"/conversations/{state['product_id']}/messages"
    with post(path, {"text": request["message"]}, key=request["id"]) as stream:
        for name, data in read_events(stream):
            if name == "bubble":
                bubbles.append(data["text"])
            elif name == "handoff":
                return {"text": bubbles, "events": [{"name": "handoff", "detail": data}], "end": True, "state": state}
            elif name == "done":
                return {"text": bubbles, "state": state}
    return {"error": "the stream ended early"}


def open_conversation(request: Request) -> str:
    # Suites and forks start in the middle of a conversation, so the product is given what came before.
    body = {"user": request["user"], "key": request["conversation"], "history": request["messages"][:-1]}
    with post("/conversations", body, key=request["id"]) as response:
        return str(json.load(response)["id"])


def post(path: str, body: object, key: str) -> Any:
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    call = http.Request(URL + path, json.dumps(body).encode(), headers)
    return WITHOUT_PROXY.open(call, timeout=60)


def read_events(stream: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    name = ""
    for line in stream:
        field, _, value = line.decode().strip().partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)
