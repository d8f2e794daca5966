"""docs/asyncapi.yaml is valid, and is what a gateway does."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft7Validator

from rig import ROOT, Client, Message, Site, first_column, weir

type Node = dict[str, Any]

CONFIG = """
gateway = { control = "all", children = ["floor"] }
stability.window = "100ms"
homeassistant.discovery = true
routes.copy = { on = "hot", topic = "copy" }

[rules.hot]
match = "first temperature(value > 30)"
by = ["zone", "source"]
emit = "hot"
context = { name = "heat", key = "{zone}", value = "{value}" }
alert = { escalate = { after = "100ms", severity = "critical" } }

[rules.any]
plugin = "window"
on = "smoke"
over = "1h"
context = { name = "smoke" }
alert = {}

# The second key makes it forget the first, and raise an alert of the gateway's own.
[rules.seen]
match = "tag.read"
context = { name = "seen", key = "{subject}" }
limits.keys = 1
"""

CHILD = """
stability.window = "100ms"
upstream = {{ url = "mqtt://127.0.0.1:{port}", gateway = "main" }}
rules.second = {{ plugin = "clock", every = "1s", emit = "second" }}
"""


def parse(path: Path) -> subprocess.CompletedProcess[str]:
    script = Path(__file__).with_name("parse_asyncapi.cjs")
    return subprocess.run(["node", script, path], capture_output=True, text=True)


@pytest.fixture(scope="module")
def document() -> Node:
    parsed = parse(ROOT / "docs/asyncapi.yaml")
    assert parsed.returncode == 0, parsed.stderr
    document: Node = json.loads(parsed.stdout)
    return document


def provoke(client: Client) -> None:
    """Makes the gateway use each of its topics."""

    def send(topic: str, payload: object) -> None:
        client.send(f"weir/main/{topic}", payload)

    def expect(topic: str, holding: str = "") -> Any:
        return client.expect(f"weir/main/{topic}", holding).json

    expect("status", "online")
    place = {"zone": "a/b", "source": "probe", "subject": "rossi", "position": {"x": 1, "y": 2}}
    send("in/lab/probe", {"type": "temperature", "value": 31, **place})
    send("in/lab", [{"type": "smoke"}, *({"type": "tag.read", "subject": it} for it in "ab")])
    send("in/lab", {"type": "door", "time": time.time() - 300})
    send("in/lab", {"type": "alert.raised"})
    hot, smoke = expect("alerts/hot", "alert.escalated"), expect("alerts/any")
    send("command/ack", {"alert": hot["data"]["alert"], "by": "ann", "note": "on my way"})
    expect("summary/hot", '"acked":"')
    for alert in (hot, smoke):
        send("command/clear", {"alert": alert["data"]["alert"]})
    for topics in ("active/hot/#", "active/any", "context/seen/#"):
        client.expect_removal(f"weir/main/{topics}")
    send("command/silence", {"zone": "lab", "for": "1h"})
    expect("applied/command/silence", '"ok":true')

    send("config/plugins/slow", (ROOT / "plugins/dist/throttle.wasm").read_bytes())
    expect("applied/plugins/slow", '"ok":true')
    send("config/plugins/slow", b"")
    send("config/stability", {"window": "200ms"})
    expect("applied/stability", "warnings")
    send("config/rules/early", {"plugin": "absent"})
    expect("applied/rules/early", "waits_for")
    send("config/rules/door", {"match": "door", "alert": {}})
    expect("summary/door")
    send("config/rules/door", b"")
    client.expect_removal("weir/main/summary/door")
    send("command/rollback", {})
    expect("applied/command/rollback", "restores")

    for topic, holding in [("from/floor", "second"), ("from/floor", "weir.watermark")]:
        expect(topic, holding)
    expect("status", "delivered")


def channel_of(document: Node, topic: str) -> str:
    def pattern(channel: Node) -> str:
        def levels(name: re.Match[str]) -> str:
            return ".*" if channel["parameters"][name[1]].get("x-many-levels") else "[^/]+"

        return re.sub(r"\{(\w+)\}", levels, channel["address"])

    channels: dict[str, Node] = document["channels"]
    fitting = [name for name, channel in channels.items() if re.fullmatch(pattern(channel), topic)]
    assert fitting, f"no channel has {topic}"
    # `applied/command/{verb}` comes before `applied/{item}`.
    return max(fitting, key=lambda name: channels[name]["address"].count("/"))


def kind_of(channel: Node, message: Message) -> str:
    def fault(kind: Node) -> str | None:
        try:
            is_json = "contentType" not in kind
            value = message.json if is_json else message.payload.decode("latin-1")
        except ValueError:
            return "not JSON"
        return next(
            (it.message for it in Draft7Validator(kind["payload"]).iter_errors(value)), None
        )

    faults = {name: fault(kind) for name, kind in channel["messages"].items()}
    fitting: list[str] = [name for name, fault in faults.items() if fault is None]
    assert len(fitting) == 1, f"{message}: {faults}"
    return fitting[0]


@pytest.mark.parametrize("broker", ["mosquitto", "embedded"])
def test_a_gateway_uses_every_channel_and_only_as_described(
    document: Node, site: Site, broker: str
) -> None:
    external = site.mosquitto() if broker == "mosquitto" else None
    gateway = site.gateway(CONFIG, broker=external)
    port = external or gateway.port
    client = site.client(port)
    site.gateway(CHILD.format(port=port), name="floor")
    provoke(client)
    if external:
        gateway.stop(signal.SIGKILL)
        client.expect("weir/main/status", "offline")

    channels, seen = document["channels"], set()
    for message in client.on("weir/#"):
        name = channel_of(document, message.topic)
        seen.add((name, kind_of(channels[name], message)))
        operations = document["operations"].values()
        own = [it for it in operations if it["channel"]["address"] == channels[name]["address"]]
        assert own, f"{name} has no operation"
        for binding in (it["bindings"]["mqtt"] for it in own if it["action"] == "send"):
            assert (message.qos, message.retain) == (binding["qos"], binding["retain"]), message
    described = {(name, kind) for name, it in channels.items() for kind in it["messages"]}
    assert described - seen == (set() if external else {("tick", "marker"), ("status", "will")})


def test_it_has_the_topics_of_the_manual_and_the_version_of_the_binary(document: Node) -> None:
    addresses = {channel["address"].split("/")[2] for channel in document["channels"].values()}
    assert addresses == {topic.split("/")[0] for topic in first_column("running.md", "Topics")}
    assert document["info"]["version"] == weir("--version").stdout.split()[1]


def test_the_parser_refuses_a_broken_document(tmp_path: Path) -> None:
    text = (ROOT / "docs/asyncapi.yaml").read_text()
    (tmp_path / "broken.yaml").write_text(text.replace("action: send", "action: shout", 1))
    assert "action" in parse(tmp_path / "broken.yaml").stderr
