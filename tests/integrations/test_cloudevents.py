"""The CloudEvents SDK reads what routes write, and a gateway reads what the SDK writes."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from threading import Thread

import pytest
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent

from rig import PATIENCE, Site

ROUTES = """
stability.window = "100ms"
rules.smoke = {{ match = "smoke", alert.message = "Smoke in {{zone}}" }}
routes.topic = {{ on = "alert.*", topic = "whole", format = "cloudevents" }}
routes.shaped = {{ on = "*", topic = "shaped", format = "cloudevents", payload = "{{message}}" }}
routes.hook = {{ on = "alert.*", url = "http://127.0.0.1:{port}/", format = "cloudevents" }}
"""

ECHO = """
stability.window = "100ms"
rules.echo = { match = "com.example.reading", emit = "echo", data.all = "{data}" }
"""

type Webhook = tuple[int, Queue[HTTPMessage]]


@pytest.fixture
def webhook() -> Iterator[Webhook]:
    requests: Queue[HTTPMessage] = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.put(HTTPMessage(dict(self.headers), body))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        yield server.server_port, requests
        server.shutdown()


def test_the_sdk_reads_an_alert_from_a_topic_and_from_a_webhook(
    site: Site, webhook: Webhook
) -> None:
    port, requests = webhook
    client = site.client(site.gateway(ROUTES.format(port=port)).port)
    client.expect("weir/main/status", "online")
    place = {"source": "Küche 1", "zone": "lab", "subject": "oven", "position": {"x": 1, "y": 2}}
    when = datetime.now(UTC).timestamp() - 30
    client.send("weir/main/in/lab", {"type": "smoke", "id": "s1", "time": when, **place})
    alert = client.expect("weir/main/alerts/smoke").json

    request = requests.get(timeout=PATIENCE)
    headers = {name.lower(): value for name, value in request.headers.items()}
    assert headers["content-type"] == JSONFormat.CONTENT_TYPE
    for event, data in [
        (from_http_event(request), alert["data"]),
        (JSONFormat().read(None, client.expect("whole").payload), alert["data"]),
        (JSONFormat().read(None, client.expect("shaped").payload), "Smoke in lab"),
    ]:
        assert isinstance(event, CloudEvent)
        assert event.get_data() == data
        attributes = dict(event.get_attributes())
        assert json.loads(attributes.pop("positionjson")) == place["position"]
        assert json.loads(attributes.pop("causesjson")) == ["s1"]
        assert attributes == {
            "specversion": "1.0",
            "id": alert["id"],
            "type": "alert.raised",
            "source": "K%C3%BCche%201",
            "time": datetime.fromisoformat(alert["time"]),
            "subject": "oven",
            "datacontenttype": "application/json",
            "zone": "lab",
            "rule": "smoke",
            "gateway": "main",
            "late": True,
        }


def test_an_event_of_the_sdk_is_an_input(site: Site) -> None:
    client = site.client(site.gateway(ECHO).port)
    client.expect("weir/main/status", "online")
    now = datetime.now(UTC)
    attributes = {"type": "com.example.reading", "source": "/probes/3", "id": "r1", "time": now}
    event = CloudEvent(attributes | {"subject": "fridge", "zone": "lab"}, {"value": 36.5})
    client.send("weir/main/in/cloud", JSONFormat().write(event))

    echo = client.expect("weir/main/events/echo").json
    assert (echo["source"], echo["subject"], echo["zone"]) == ("/probes/3", "fridge", "lab")
    assert (echo["causes"], datetime.fromisoformat(echo["time"])) == (["r1"], now)
    assert echo["data"]["all"]["value"] == 36.5
