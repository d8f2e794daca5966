from dataclasses import dataclass

import weir


@dataclass
class State:
    """What one key remembers. It is saved, and comes back after a restart."""

    previous: float | None = None


class Spikes(weir.Filter[State], version="0.1.0"):
    """Drops a reading that is too far from the one before it."""

    # A setting is a key of the filter in weir.toml. With no default it is required.
    max_step: float = weir.setting("how far a reading may be from the one before")

    def judge(self, state: State, event: weir.Event) -> weir.Verdict:
        # A device may send anything, so make sure of a number before using it.
        value = weir.number(event.data.get("value"))
        if value is None:
            return weir.PASS
        # A dropped reading counts too, or a real step would be dropped for ever.
        previous, state.previous = state.previous, value
        if previous is not None and abs(value - previous) > self.max_step:
            return weir.DROP
        return weir.PASS
