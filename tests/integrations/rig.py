"""Runs the binary that WEIR names, and talks to it over MQTT on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client as Paho
from paho.mqtt.client import MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

ROOT = Path(__file__).resolve().parents[2]
WEIR = os.environ["WEIR"]
PATIENCE = 60


def weir(*args: str, cwd: Path | None = None, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [WEIR, *args], cwd=cwd, input=stdin, capture_output=True, text=True, timeout=300
    )


def until[T](
    found: Callable[[], T | None],
    failure: Callable[[], str],
    pause: Callable[[float], None] = time.sleep,
) -> T:
    """Asks until the answer is true."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := found()):
        assert time.monotonic() < deadline, failure()
        pause(0.02)
    return answer


def first_column(page: str, heading: str) -> list[str]:
    """The code in the first column of the first table under a heading of the manual."""
    section = (ROOT / "docs" / page).read_text().split(f"## {heading}\n")[1]
    rows = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [code for row in rows for code in re.findall(r"`([^`]+)`", row.split("|")[1])]


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    qos: int
    retain: bool

    @property
    def json(self) -> Any:
        return json.loads(self.payload)


class Client:
    """Hears every topic, with the QoS and the retain flag that its publisher gave it."""

    def __init__(self, port: int, login: tuple[str, str] | None) -> None:
        self.heard: list[Message] = []
        self._paho = Paho(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        granted: list[object] = []
        self._paho.on_subscribe = lambda *answer: granted.append(answer)
        self._paho.on_message = self._hear
        if login:
            self._paho.username_pw_set(*login)
        self._paho.connect("127.0.0.1", port)
        self._paho.subscribe("#", options=SubscribeOptions(qos=1, retainAsPublished=True))
        self._paho.loop_start()
        until(lambda: granted, lambda: "the broker did not answer the subscription")

    def _hear(self, _client: Paho, _data: object, message: MQTTMessage) -> None:
        self.heard.append(Message(message.topic, message.payload, message.qos, message.retain))

    def send(self, topic: str, payload: object) -> None:
        """Publishes bytes as they are, and anything else as JSON."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload)
        self._paho.publish(topic, body, qos=1).wait_for_publish(PATIENCE)

    def on(self, topics: str) -> list[Message]:
        return [message for message in self.heard if topic_matches_sub(topics, message.topic)]

    def expect(self, topics: str, holding: str = "") -> Message:
        """The first message on these topics that holds this text."""
        return until(
            lambda: next((it for it in self.on(topics) if holding.encode() in it.payload), None),
            lambda: f"nothing with {holding!r} on {topics}, but {self.on(topics)}",
        )

    def expect_removal(self, topics: str) -> None:
        until(
            lambda: any(not message.payload for message in self.on(topics)),
            lambda: f"nothing was removed on {topics}",
        )

    def close(self) -> None:
        self._paho.disconnect()
        self._paho.loop_stop()


class Process:
    """A server that logs to a file."""

    def __init__(self, folder: Path, *command: str) -> None:
        self.folder = folder
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def logged(self, pattern: str) -> str:
        """Waits for a line of the log, and gives the pattern's group."""

        def search() -> list[str]:
            log = (self.folder / "log").read_text()
            found = re.findall(pattern, log)
            assert found or self._process.poll() is None, log
            return found

        return until(search, (self.folder / "log").read_text)[0]

    def tell(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.tell(how)
        self._process.wait(PATIENCE)


class Gateway(Process):
    @property
    def port(self) -> int:
        """That of its embedded broker."""
        return int(self.logged(r"(?<!/)127\.0\.0\.1:([1-9]\d*)"))


class Site(ExitStack):
    """Starts servers and clients, and ends them when it closes."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def gateway(self, config: str, name: str = "main", broker: int | None = None) -> Gateway:
        """Runs a gateway on the broker at that port, or else on its own."""
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        (folder / "weir.toml").write_text(config)
        place = ["--broker", f"mqtt://127.0.0.1:{broker}"] if broker else ["--listen", "0"]
        flags = ["--config", "weir.toml", "--data", "data", "--name", name, *place]
        gateway = Gateway(folder, WEIR, "run", *flags)
        self.callback(gateway.stop)
        return gateway

    def mosquitto(self) -> int:
        """Runs Mosquitto, and gives its port."""
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port: int = spare.getsockname()[1]
        folder = self.folder / "mosquitto"
        folder.mkdir()
        (folder / "conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
        broker = Process(folder, "mosquitto", "-c", "conf")
        self.callback(broker.stop)
        broker.logged("running")
        return port

    def client(self, port: int, login: tuple[str, str] | None = None) -> Client:
        client = Client(port, login)
        self.callback(client.close)
        return client
