"""docs/weir.schema.json, and which of its parts apply where in a configuration."""

import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft7Validator

from rig import ROOT

type Node = dict[str, Any]

FILE = ROOT / "docs/weir.schema.json"
SCHEMA: Node = json.loads(FILE.read_text())
DEFINITIONS: dict[str, Node] = SCHEMA["definitions"]
VALIDATOR = Draft7Validator(SCHEMA)


@dataclass(frozen=True)
class Spot:
    """A value of a configuration, with the parts of the schema that it must meet."""

    config: Node
    path: tuple[str | int, ...]
    value: Any
    nodes: list[Node]

    def replaced(self, value: object) -> Node:
        """The configuration with another value here."""
        holder: Any = copy.deepcopy([self.config])
        inner = holder
        *steps, last = (0, *self.path)
        for step in steps:
            inner = inner[step]
        inner[last] = value
        config: Node = holder[0]
        return config

    def __str__(self) -> str:
        return ".".join(map(str, self.path))


def fits(node: Node, value: object) -> bool:
    return VALIDATOR.evolve(schema=node).is_valid(value)


def _applying(node: Node, value: object) -> Iterator[Node]:
    yield node
    parts = list(node.get("allOf", []))
    if "$ref" in node:
        parts.append(DEFINITIONS[node["$ref"].rsplit("/", 1)[1]])
    if "if" in node:
        parts.append(node.get("then" if fits(node["if"], value) else "else", {}))
    # One that has `true` among its choices only offers keys to editors.
    if True not in node.get("anyOf", []):
        parts.extend(choice for choice in node.get("anyOf", []) if fits(choice, value))
    for part in parts:
        yield from _applying(part, value)


def spots(config: Node) -> Iterator[Spot]:
    """Every value of a valid configuration, from the whole of it down."""

    def walk(path: tuple[str | int, ...], value: Any, parts: list[Any]) -> Iterator[Spot]:
        nodes = [it for part in parts if isinstance(part, dict) for it in _applying(part, value)]
        yield Spot(config, path, value, nodes)
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from walk((*path, index), item, [node.get("items") for node in nodes])
        elif isinstance(value, dict):
            for key, item in value.items():
                inner = [
                    node.get("properties", {}).get(key, node.get("additionalProperties"))
                    for node in nodes
                ]
                yield from walk((*path, key), item, inner)

    return walk((), config, [SCHEMA])


def described_keys(node: Any = SCHEMA) -> Iterator[tuple[str, Node]]:
    """Every key that the schema defines, with its part."""
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
        node = [inner for word, inner in node.items() if word != "if"]
    for inner in node if isinstance(node, list) else []:
        yield from described_keys(inner)


def own_keys(node: Node) -> set[str]:
    return set(node.get("properties", {}))


def shared_keys(node: Node) -> set[str]:
    """The keys that a closed table lets pass as `^(a|b)$`, since another part describes them."""
    return {key for keys in node.get("patternProperties", {}) for key in keys[2:-2].split("|")}
