"""Decoders, which turn the bytes of messages into events."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Generic

from .base import Plugin, State
from .times import to_time
from .values import Value


class RejectedError(Exception):
    """Rejects a whole message, and says why. It undoes no change of state."""


class Message:
    """One MQTT message."""

    __slots__ = ("_micros", "payload", "problems", "requests", "retained", "topic")

    def __init__(self, topic: str, payload: bytes, micros: int, retained: bool) -> None:
        self.topic = topic
        self.payload = payload
        self.retained = retained
        self._micros = micros
        self.problems: list[str] = []
        self.requests: list[tuple[str, bytes]] = []

    @property
    def received(self) -> datetime:
        """When it arrived, in UTC."""
        return to_time(self._micros)

    def problem(self, reason: str) -> None:
        """Rejects a part of it. The rest still counts."""
        self.problems.append(str(reason))

    def request(self, topic: str, payload: bytes) -> None:
        """Asks the gateway to publish a message."""
        self.requests.append((topic, bytes(memoryview(payload))))


class Decoder(Plugin, ABC):
    """A decoder that needs nothing but the message."""

    @abstractmethod
    def decode(self, message: Message) -> Iterable[Mapping[str, Value]]:
        """Yields the events of a message, or raises `RejectedError`."""


class KeyedDecoder(Plugin, ABC, Generic[State]):
    """A decoder with a state for each key: a dataclass whose fields have defaults."""

    def key(self, message: Message) -> str:
        """Under what a message's state is kept. A constant gives one state for all."""
        return message.topic

    @abstractmethod
    def decode(self, state: State, message: Message) -> Iterable[Mapping[str, Value]]:
        """Yields the events of a message, or raises `RejectedError`."""
