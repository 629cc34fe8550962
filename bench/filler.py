"""What the stub server says. Nobody leaves early, the memory fills up, and a known share of replies is at fault."""

import json
import re
from random import Random
from typing import Any

Json = dict[str, Any]

VOCABULARY = "morning bus kitchen brother quiet shift rent garden late phone walk rain dinner letter busy".split()
MEMORY_ENTRIES = 12
# A major fault weighs 5, so these make scores of 1.5 and 2.5.
FAULT_RATE, WORSE_FAULT_RATE = 0.3, 0.5
SESSION_SPREAD = 0.4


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


def structured(schema: Json, prompt: str, rng: Random) -> str:
    value = instance(schema, rng)
    if "severity" in value:
        is_at_fault = re.findall("Sound|Faulty", prompt)[-1:] == ["Faulty"]
        issues = [{"issue": "under_guiding", "quote": "Faulty"}] if is_at_fault else []
        value.update(reasoning=prose(rng, 60, 110), severity="major" if is_at_fault else "no_concern", issues=issues)
    if "add" in value:
        room = min(MEMORY_ENTRIES, schema["properties"]["add"].get("maxItems", MEMORY_ENTRIES))
        value.update(add=[{"text": prose(rng, 8, 14), "open": False} for _ in range(room)], close=[], drop=[])
    return json.dumps(value)


def speech(model: str, opening: str, rng: Random) -> str:
    """A counsellor's reply ends with its own verdict. Its risk of a fault varies, with a skew, by session."""
    if "patient" in model or "DeepSeek" in model:
        return prose(rng, 3, 24)
    luck = Random(model + opening).lognormvariate(-(SESSION_SPREAD**2) / 2, SESSION_SPREAD)
    rate = WORSE_FAULT_RATE if model.endswith("worse") else FAULT_RATE
    return prose(rng, 55, 95) + (" Faulty." if rng.random() < rate * luck else " Sound.")
