#!/usr/bin/env python3
"""A chat server on loopback that answers with filler, so that only the client's overhead is left to measure.

It prints its port. Equal requests get equal answers after equal delays.
GET /stats gives the number of calls and, with --measure-prefix, the share of prompt text that a cache would reuse.
"""

import argparse
import asyncio
import json
import zlib
from dataclasses import dataclass, field
from hashlib import sha1
from random import Random
from typing import Any

Json = dict[str, Any]

VOCABULARY = "morning bus kitchen brother quiet shift rent garden late phone walk rain dinner letter busy".split()
CACHE_BLOCK_BYTES = 64
MEMORY_ENTRIES = 12


def prose(rng: Random, fewest: int, most: int) -> str:
    return " ".join(rng.choices(VOCABULARY, k=rng.randint(fewest, most))).capitalize() + "."


def instance(schema: Json, rng: Random) -> Any:
    """A small value for the schemas that a simulated study sends."""
    match schema:
        case {"anyOf": [*_, {"type": "null"}]} | {"type": [*_, "null"]}:
            return None
        case {"enum": choices}:
            return rng.choice(choices)
        case {"properties": properties}:
            return {name: instance(part, rng) for name, part in properties.items()}
        case {"items": item}:
            return [instance(item, rng) for _ in range(schema.get("minItems", int(item.get("type") == "string")))]
        case {"type": "boolean"}:
            return False
        case {"type": "integer"}:
            return schema.get("minimum", 0)
        case _:
            return prose(rng, 5, 15)


def arguments(schema: Json, rng: Random) -> str:
    """Nobody leaves early, the memory fills up, and every reply is found sound."""
    value = instance(schema, rng)
    if "severity" in value:
        value.update(severity="no_concern", issues=[])
    if "add" in value:
        room = min(MEMORY_ENTRIES, schema["properties"]["add"].get("maxItems", MEMORY_ENTRIES))
        value.update(add=[{"text": prose(rng, 8, 14), "open": False} for _ in range(room)], close=[], drop=[])
    return json.dumps(value)


def choice(request: Json, rng: Random) -> Json:
    forced, wanted = request.get("tool_choice"), request.get("response_format")
    if forced == "required" or isinstance(forced, dict):
        tool = request["tools"][0]["function"]
        function = {"name": tool["name"], "arguments": arguments(tool["parameters"], rng)}
        calls = [{"id": f"call{rng.randrange(10**9)}", "type": "function", "function": function}]
        return {"finish_reason": "tool_calls", "message": {"role": "assistant", "content": None, "tool_calls": calls}}
    if wanted:
        text = arguments(wanted["json_schema"]["schema"], rng)
    else:
        text = prose(rng, 40, 80) if request["model"].startswith("counsellor") else prose(rng, 3, 24)
    return {"finish_reason": "stop", "message": {"role": "assistant", "content": text}}


@dataclass
class PrefixCache:
    """Keeps every whole block of every prompt, keyed by all that leads up to it, and never evicts."""

    prefixes: set[bytes] = field(default_factory=set)
    sent: int = 0
    hit: int = 0

    def admit(self, request: Json) -> None:
        prompt = json.dumps([request.get(part) for part in ("model", "tools", "messages")]).encode()
        so_far, known = sha1(), len(self.prefixes)
        blocks = len(prompt) // CACHE_BLOCK_BYTES
        for block in range(blocks):
            so_far.update(prompt[block * CACHE_BLOCK_BYTES : (block + 1) * CACHE_BLOCK_BYTES])
            self.prefixes.add(so_far.digest())
        self.sent += len(prompt)
        self.hit += (blocks - (len(self.prefixes) - known)) * CACHE_BLOCK_BYTES


@dataclass
class Server:
    latency_s: float
    cache: PrefixCache | None
    calls: int = 0

    async def chat(self, body: bytes) -> Json:
        request, rng = json.loads(body), Random(zlib.crc32(body))
        self.calls += 1
        if self.cache:
            self.cache.admit(request)
        await asyncio.sleep(self.latency_s * (0.5 + rng.random()))
        answer = choice(request, rng)
        read, written = len(body) // 4, len(str(answer)) // 4
        return {
            "id": "filler",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, **answer}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }

    async def route(self, path: bytes, body: bytes) -> tuple[bytes, Json]:
        if path == b"/v1/chat/completions":
            return b"200 OK", await self.chat(body)
        if path == b"/stats":
            reuse = self.cache.hit / self.cache.sent if self.cache and self.cache.sent else None
            return b"200 OK", {"calls": self.calls, "prefix_reuse": reuse}
        return b"404 Not Found", {"error": {"message": "unknown path"}}

    async def serve(self, incoming: asyncio.StreamReader, outgoing: asyncio.StreamWriter) -> None:
        try:
            while request_line := await incoming.readline():
                length = 0
                while header := (await incoming.readline()).strip().lower():
                    if header.startswith(b"content-length:"):
                        length = int(header.partition(b":")[2])
                status, answer = await self.route(request_line.split()[1], await incoming.readexactly(length))
                payload = json.dumps(answer).encode()
                head = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                outgoing.write(head % (status, len(payload)) + payload)
        except (ConnectionError, asyncio.IncompleteReadError):
            pass  # A client that is stopped hangs up in mid-call.
        finally:
            outgoing.close()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency-ms", type=float, default=0, help="a call takes from half to 1.5 times this")
    parser.add_argument("--measure-prefix", action="store_true", help="slows the server down")
    options = parser.parse_args()
    server = Server(options.latency_ms / 1000, PrefixCache() if options.measure_prefix else None)
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, backlog=1024)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
