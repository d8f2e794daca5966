from dataclasses import dataclass
from datetime import timedelta

import weir


@dataclass
class State:
    """What one key remembers. It is saved, and comes back after a restart."""

    since: weir.Event | None = None


class Stuck(weir.Pattern[State], version="0.1.0"):
    """Reports a sensor whose value has stopped changing."""

    # A setting is a key of the rule in weir.toml. With no default it is required.
    after: timedelta = weir.setting("how long the value may stay the same")

    def on_event(self, state: State, event: weir.Event, cx: weir.Cx) -> None:
        value = event.data.get("value")
        if state.since is None or not weir.same(value, state.since.data.get("value")):
            state.since = event
            # A key has one deadline, so this replaces the one before.
            cx.wake_after(self.after)

    def on_deadline(self, state: State, cx: weir.Cx) -> None:
        # The causes of a report explain its alert, and templates read the last of them.
        cx.moment(state.since)
