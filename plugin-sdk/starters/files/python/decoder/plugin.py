from collections.abc import Iterator

import weir


class Hundredths(weir.Decoder, version="0.1.0"):
    """Reads two bytes as a signed number of hundredths."""

    # A setting is a key of the decoder in weir.toml.
    type: str = weir.setting("the type of its events", default="temperature")

    def decode(self, message: weir.Message) -> Iterator[dict[str, weir.Value]]:
        if len(message.payload) != 2:
            # The gateway counts the message, and publishes this reason on `rejected`.
            raise weir.RejectedError(f"it has {len(message.payload)} bytes, not 2")
        hundredths = int.from_bytes(message.payload, "big", signed=True)
        # Yield any number of events. One with no `time` gets that of its arrival.
        yield {
            "type": self.type,
            "source": message.topic.rpartition("/")[2],
            "data": {"value": hundredths / 100},
        }
