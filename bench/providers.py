"""OpenAI's Responses API from GPT-5.6 and Anthropic's Messages API, with their cache and billing rules.

The rules and list prices are those that the providers published in December 2026. Nothing in a cache expires.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import sha1
from random import Random
from typing import Any

from filler import Json, speech, structured

BYTES_PER_TOKEN, TOKENS_AROUND_A_MESSAGE = 4, 4
MOST_WRITES, OPENAI_LOOKUPS, ANTHROPIC_LOOK_BACK = 4, 50, 20
# Dollars for a million tokens.
PRICES = {
    "gpt-5.6-terra": {"input": 2.0, "cached": 0.2, "cache_write": 2.5, "output": 12.0},
    "gpt-5.6-terra-worse": {"input": 2.0, "cached": 0.2, "cache_write": 2.5, "output": 12.0},
    "gpt-6.1-sol": {"input": 2.0, "cached": 0.1, "cache_write": 2.5, "output": 10.0},
    "claude-sonnet-5-5": {"input": 2.0, "cached": 0.1, "cache_write": 2.5, "output": 10.0},
}


class Refused(Exception):
    """A request that the provider answers with a 400."""


@dataclass(frozen=True)
class Prefix:
    """A prompt up to the end of one of its blocks."""

    key: bytes
    tokens: int
    is_marked: bool
    ends_a_message: bool


@dataclass
class Prompt:
    prefixes: list[Prefix] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    key: bytes = b""
    size: int = 0

    def depend_on(self, *settings: Any) -> None:
        """Nothing after this point is shared with a request whose settings differ."""
        self.key = sha1(self.key + json.dumps(settings).encode()).digest()

    def add_message(self, role: str, content: str | list[Json], mark: str) -> None:
        blocks = [{"text": content}] if isinstance(content, str) else content
        self.depend_on(role)
        self.size += TOKENS_AROUND_A_MESSAGE * BYTES_PER_TOKEN
        for number, block in enumerate(blocks, 1):
            text = block.get("text") or json.dumps({key: value for key, value in block.items() if key != mark})
            self.texts.append(text)
            self.key = sha1(self.key + text.encode()).digest()
            self.size += len(text.encode())
            self.prefixes.append(Prefix(self.key, self.size // BYTES_PER_TOKEN, mark in block, number == len(blocks)))

    def answer(self, model: str, schema: Json | None, seed: int, rng: Random) -> str:
        if schema:
            return structured(schema, "".join(self.texts[-3:]), rng)
        return speech(model, f"{seed} {self.texts[:2]}", rng)


@dataclass
class Exchange:
    """A reply, and the cache entries that can be read once it begins."""

    reply: Json
    entries: list[bytes]


@dataclass
class Providers:
    seed: int
    cache: set[bytes] = field(default_factory=set)
    # By the kind of answer: `reply` or `verdict`.
    totals: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    bill: float = 0
    bill_without_a_cache: float = 0

    def charge(self, request: Json, prompt: Prompt, sought: list[Prefix], kept: list[Prefix], text: str) -> Json:
        read = max((prefix.tokens for prefix in sought if prefix.key in self.cache), default=0)
        written = max((prefix.tokens - read for prefix in kept if prefix.tokens > read), default=0)
        whole, output = prompt.size // BYTES_PER_TOKEN, len(text) // BYTES_PER_TOKEN
        used = {"input": whole - read - written, "cached": read, "cache_write": written, "output": output}
        price, tier = PRICES[request["model"]], 0.5 if request.get("service_tier") == "flex" else 1
        self.bill += tier * sum(tokens * price[kind] for kind, tokens in used.items()) / 1e6
        self.bill_without_a_cache += tier * (whole * price["input"] + output * price["output"]) / 1e6
        self.totals["verdict" if text.startswith("{") else "reply"].update(used, calls=1)
        return used

    def responses(self, request: Json, rng: Random) -> Exchange:
        mark, tools = "prompt_cache_breakpoint", request.get("tools", [])
        prompt = Prompt(size=len(json.dumps(tools)))
        prompt.depend_on(request["model"], request.get("prompt_cache_key"), tools)
        for item in request["input"]:
            prompt.add_message(item.get("role", ""), item.get("content") or item.get("output") or [item], mark)
        if request.get("prompt_cache_options", {}).get("mode") == "explicit":
            sought = [prefix for prefix in prompt.prefixes if prefix.is_marked][-OPENAI_LOOKUPS:]
            kept = sought[-MOST_WRITES:]
        else:
            sought = [prefix for prefix in prompt.prefixes if prefix.ends_a_message][-OPENAI_LOOKUPS:]
            kept = sought[-1:]
        kept = [prefix for prefix in kept if prefix.tokens >= 1024]

        is_call = tools and request["tool_choice"] != "none"
        schema = tools[0]["parameters"] if is_call else request.get("text", {}).get("format", {}).get("schema")
        text = prompt.answer(request["model"], schema, self.seed, rng)
        part = {"type": "output_text", "text": text, "annotations": []}
        said: Json = {"type": "message", "id": "msg_1", "status": "completed", "role": "assistant", "content": [part]}
        if is_call:
            said = {"type": "function_call", "call_id": "call_1", "name": tools[0]["name"], "arguments": text}
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"}
        used = self.charge(request, prompt, sought, kept, text)
        usage = {
            "input_tokens": prompt.size // BYTES_PER_TOKEN,
            "input_tokens_details": {"cached_tokens": used["cached"], "cache_write_tokens": used["cache_write"]},
            "output_tokens": used["output"],
        }
        reply: Json = {"status": "completed", "output": [thought, said] if "reasoning" in request else [said]}
        reply |= {"model": request["model"], "service_tier": request.get("service_tier", "default"), "usage": usage}
        return Exchange(reply, [prefix.key for prefix in kept])

    def messages(self, request: Json, rng: Random) -> Exchange:
        mark, tools = "cache_control", request.get("tools", [])
        choice = request.get("tool_choice", {}).get("type")
        schema = request.get("output_config", {}).get("format", {}).get("schema")
        if choice in ("tool", "any") or "temperature" in request:
            raise Refused("this model takes no forced tool and no temperature")
        if any(f'"{bound}"' in json.dumps(schema) for bound in ("maxLength", "minimum", "maximum", "maxItems")):
            raise Refused("output_config.format takes no bounds")
        prompt = Prompt(size=len(json.dumps([tools, schema])))
        prompt.depend_on(request["model"], tools, schema)
        prompt.add_message("system", request.get("system", []), mark)
        prompt.depend_on(choice)
        for message in request["messages"]:
            prompt.add_message(message["role"], message["content"], mark)
        marks = [index for index, prefix in enumerate(prompt.prefixes) if prefix.is_marked]
        if len(marks) > MOST_WRITES:
            raise Refused("at most 4 blocks may be marked")
        sought = [prefix for at in marks for prefix in prompt.prefixes[: at + 1][-ANTHROPIC_LOOK_BACK:]]
        kept = [prompt.prefixes[at] for at in marks if prompt.prefixes[at].tokens >= 512]

        text = prompt.answer(request["model"], tools[0]["input_schema"] if choice == "auto" else schema, self.seed, rng)
        block: Json = {"type": "text", "text": text}
        if choice == "auto":
            block = {"type": "tool_use", "id": "toolu_1", "name": tools[0]["name"], "input": json.loads(text)}
        thought = {"type": "thinking", "thinking": "", "signature": "s"}
        used = self.charge(request, prompt, sought, kept, text)
        usage = {
            "input_tokens": used["input"],
            "cache_read_input_tokens": used["cached"],
            "cache_creation_input_tokens": used["cache_write"],
            "output_tokens": used["output"],
        }
        reply = {"content": [thought, block] if "thinking" in request else [block], "stop_reason": "end_turn"}
        return Exchange(reply | {"model": request["model"], "usage": usage}, [prefix.key for prefix in kept])
