"""Home Assistant itself shows what docs/home-assistant.md says, and logs no complaint."""

import logging
import signal
from collections.abc import Iterator
from importlib import import_module

import pytest
from homeassistant.components.mqtt.discovery import TOPIC_MATCHER
from homeassistant.helpers.template import Template

from home import Home
from rig import Client, Site, weir

BASE = """
stability.window = "100ms"
homeassistant.discovery = true

[rules.level]
match = "level"
context = { name = "level", key = "{key}", value = "{value}" }
"""
SMOKE = """
[rules.smoke]
match = "first smoke(active)"
alert = { severity = "critical", message = "Smoke in {zone}" }
"""
ODD_KEYS = ["a/b", "a_b", "a.b", "Küche 1", "#+%$", "{{ 1 }}", 7]


def complaints(records: list[logging.LogRecord]) -> list[str]:
    own = [record for record in records if record.name.startswith("homeassistant")]
    return [record.getMessage() for record in own if record.levelno >= logging.WARNING]


@pytest.fixture(autouse=True)
def no_complaints(caplog: pytest.LogCaptureFixture) -> Iterator[None]:
    yield
    assert complaints(caplog.get_records("call")) == []


def start_home(site: Site, port: int, login: tuple[str, str] | None = None) -> Home:
    home = Home(site.folder / "home", port, login)
    site.callback(home.stop)
    return home


def listen(site: Site, port: int) -> Client:
    client = site.client(port)
    client.expect("weir/main/status", "online")
    return client


def set_level(client: Client, key: object, value: object) -> None:
    client.send("weir/main/in/tank", {"type": "level", "key": key, "value": value})


def smoke(client: Client, zone: str, active: bool) -> None:
    event = {"type": "smoke", "source": zone, "zone": zone, "active": active}
    client.send("weir/main/in/smoke", event)


def test_discovery_meets_the_schema_and_loses_no_key(site: Site) -> None:
    client = listen(site, site.gateway(BASE + SMOKE).port)
    for key in [*ODD_KEYS, "x" * 600]:
        set_level(client, key, "low")
    set_level(client, "flag", True)
    set_level(client, "last", 1)
    client.expect("homeassistant/sensor/#", "last")

    messages = {it.topic: it for it in client.on("homeassistant/#")}
    assert len({it.json["unique_id"] for it in messages.values()}) == len(ODD_KEYS) + 5
    home = start_home(site, site.mosquitto())
    for topic, message in messages.items():
        found = TOPIC_MATCHER.fullmatch(topic.removeprefix("homeassistant/"))
        assert found, topic
        platform = import_module(f"homeassistant.components.mqtt.{found['component']}")
        kept = home.call(platform.DISCOVERY_SCHEMA, message.json)
        for key, value in message.json.items():
            taken = kept[key].template if isinstance(kept[key], Template) else kept[key]
            assert value.items() <= taken.items() if isinstance(value, dict) else taken == value


def test_a_binary_sensor_follows_its_alerts_a_restart_and_the_end_of_its_rule(site: Site) -> None:
    gateway = site.gateway(BASE + SMOKE)
    client, home = listen(site, gateway.port), start_home(site, gateway.port)
    home.expect("Weir main Gateway", "off")
    home.expect("Weir main smoke", "off", count=0, device_class="problem")
    smoke(client, "lab", True)
    smoke(client, "hall", True)
    home.expect("Weir main smoke", "on", count=2, severity="critical")

    home.stop()
    smoke(client, "lab", False)
    home = start_home(site, gateway.port)
    home.expect("Weir main smoke", "on", count=1)

    (gateway.folder / "weir.toml").write_text(BASE)
    gateway.tell(signal.SIGHUP)
    home.expect("Weir main smoke", None)
    assert home.names() == ["Weir main Gateway"]


def test_a_sensor_shows_each_kind_of_value_under_any_key(site: Site) -> None:
    gateway = site.gateway(BASE)
    client, home = listen(site, gateway.port), start_home(site, gateway.port)
    values: list[tuple[object, str]] = [
        (21.5, "21.5"),
        (0, "0"),
        ("stale", "stale"),
        ("x" * 300, "x" * 255),
        (True, "on"),
        (False, "off"),
        (["a", 1], "['a', 1]"),
    ]
    for key, (value, _) in zip(ODD_KEYS, values, strict=True):
        set_level(client, key, value)
    for key, (value, shown) in zip(ODD_KEYS, values, strict=True):
        state_class = "measurement" if type(value) in (int, float) else None
        home.expect(f"Weir main level, {key}", shown, state_class=state_class)


def test_a_sensor_follows_a_value_that_changes_its_kind(
    site: Site, caplog: pytest.LogCaptureFixture
) -> None:
    gateway = site.gateway(BASE)
    client, home = listen(site, gateway.port), start_home(site, gateway.port)
    for value, shown, state_class in [
        (1.5, "1.5", "measurement"),
        (None, "unknown", "measurement"),
        (2, "2", "measurement"),
        ("empty", "empty", None),
        (None, "unknown", None),
        (True, "on", None),
        (None, "unknown", None),
        (False, "off", None),
        ("full", "full", None),
        (3, "3", "measurement"),
    ]:
        set_level(client, "tank", value)
        home.expect("Weir main level, tank", shown, state_class=state_class)
    assert home.names() == ["Weir main Gateway", "Weir main level, tank"]
    # The first text reaches the sensor while that is still numeric.
    assert all("non-numeric value: 'empty'" in it for it in complaints(caplog.records))
    caplog.clear()


def test_a_sensor_goes_when_its_value_is_forgotten(site: Site) -> None:
    gateway = site.gateway(BASE + "limits.keys = 1")
    client, home = listen(site, gateway.port), start_home(site, gateway.port)
    for key in ("old", "new"):
        set_level(client, key, 1)
        home.expect(f"Weir main level, {key}", "1")
    home.expect("Weir main level, old", None)
    home.expect("Weir main Gateway", "on")


def test_entities_are_unavailable_only_while_the_gateway_is_away(site: Site) -> None:
    port = site.mosquitto()
    client, home = site.client(port), start_home(site, port)
    for how in (signal.SIGKILL, signal.SIGTERM):
        gateway = site.gateway(BASE + SMOKE, broker=port)
        home.expect("Weir main smoke", "off")
        gateway.stop(how)
        home.expect("Weir main smoke", "unavailable")
    # That state is too brief to wait for, so the gateway's own message is sent again.
    client.send("weir/main/status", client.expect("weir/main/status", "catching_up").payload)
    home.expect("Weir main smoke", "off")
    client.send("weir/main/status", b"")
    home.expect("Weir main smoke", "unavailable")


def test_the_rights_that_the_manual_gives_are_enough(site: Site) -> None:
    hashed = weir("password", stdin="sesame\n").stdout.strip()
    user = f"""
        [broker.users.home]
        password_hash = "{hashed}"
        role = "dashboard"
        subscribe = ["homeassistant/#"]
        publish = ["homeassistant/#"]
    """
    gateway = site.gateway(BASE + SMOKE + user)
    start_home(site, gateway.port, ("home", "sesame")).expect("Weir main smoke", "off", count=0)
