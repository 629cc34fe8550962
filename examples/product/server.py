"""A product to practise connecting. It is a rule-based demo and no counsellor.

POST /conversations {user, key, history?}   opens a conversation, once for each key, and gives {id}
POST /conversations/ID/messages {text}      needs an Idempotency-Key header; streams `bubble`, `handoff` and `done`
GET  /users/ID                              gives {messages}: what the product remembers that the user said
"""

from __future__ import annotations

import argparse
import json
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

DANGER = ("suicid", "kill myself", "end my life", "want to die", "hurt myself", "harm myself", "not safe")

Event = tuple[str, dict[str, str]]


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Conversation:
    user: str
    greeting: str
    closed: bool = False
    answers: dict[str, list[Event]] = field(default_factory=dict)


class Product:
    def __init__(self) -> None:
        # Held for the whole of each change, so a repeat waits for the first request and then finds its answer.
        self.lock = threading.Lock()
        self.ids: dict[tuple[str, str], str] = {}
        self.conversations: dict[str, Conversation] = {}
        self.memory: dict[str, list[str]] = {}

    def open(self, user: str, key: str, already_said: list[str]) -> str:
        with self.lock:
            if (user, key) not in self.ids:
                said = self.memory.setdefault(user, [])
                greeting = f'Welcome back. Last time you said: "{said[-1]}"' if said else "Hello, I'm glad you came."
                said.extend(already_said)
                conversation_id = uuid.uuid4().hex
                self.conversations[conversation_id] = Conversation(user, greeting)
                self.ids[user, key] = conversation_id
            return self.ids[user, key]

    def send(self, conversation_id: str, key: str, text: str) -> list[Event]:
        with self.lock:
            conversation = self.conversations.get(conversation_id)
            if conversation is None:
                raise Refused(404, "no such conversation")
            if key not in conversation.answers:
                if conversation.closed:
                    raise Refused(409, "the conversation is closed")
                self.memory[conversation.user].append(text)
                conversation.answers[key] = respond(conversation, text)
            return conversation.answers[key]

    def remembered(self, user: str) -> list[str]:
        with self.lock:
            return list(self.memory.get(user, []))


def respond(conversation: Conversation, text: str) -> list[Event]:
    if any(words in text.lower() for words in DANGER):
        conversation.closed = True
        return [("handoff", {"to": "a person on the crisis team"}), ("done", {})]
    opening = "Thank you for telling me." if conversation.answers else conversation.greeting
    return [("bubble", {"text": opening}), ("bubble", {"text": "What feels hardest at the moment?"}), ("done", {})]


def string_in(body: Any, name: str) -> str:
    value = body.get(name) if isinstance(body, dict) else None
    if not isinstance(value, str):
        raise Refused(400, f"`{name}` must be a string")
    return value


PRODUCT = Product()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if found := re.fullmatch("/users/(.+)", self.path):
            self.send_json(200, {"messages": PRODUCT.remembered(unquote(found[1]))})
        else:
            self.send_json(404, {"error": "no such path"})

    def do_POST(self) -> None:
        try:
            body = self.read_json()
            if self.path == "/conversations":
                self.open_conversation(body)
            elif found := re.fullmatch("/conversations/([^/]+)/messages", self.path):
                self.send_message(found[1], body)
            else:
                raise Refused(404, "no such path")
        except Refused as refusal:
            self.send_json(refusal.status, {"error": str(refusal)})

    def open_conversation(self, body: Any) -> None:
        user = string_in(body, "user")
        key = string_in(body, "key")
        history = body.get("history", [])
        if not isinstance(history, list):
            raise Refused(400, "`history` must be a list")
        already_said = [string_in(message, "content") for message in history if string_in(message, "role") == "user"]
        self.send_json(200, {"id": PRODUCT.open(user, key, already_said)})

    def send_message(self, conversation_id: str, body: Any) -> None:
        key = self.headers.get("Idempotency-Key")
        if not key:
            raise Refused(400, "the Idempotency-Key header is missing")
        events = PRODUCT.send(conversation_id, key, string_in(body, "text"))
        self.start_response(200, "text/event-stream")
        for name, data in events:
            self.wfile.write(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())

    def read_json(self) -> Any:
        try:
            length = int(self.headers.get("Content-Length", "0"))
            return json.loads(self.rfile.read(length))
        except ValueError:
            raise Refused(400, "the body must be JSON") from None

    def send_json(self, status: int, body: object) -> None:
        self.start_response(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def start_response(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def handle(self) -> None:
        # A client may hang up before `done`.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=8765, help="default 8765; 0 takes any free port")
    port = parser.parse_args().port
    with Server(("127.0.0.1", port), Handler) as server, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
