from dataclasses import dataclass, field
from datetime import timedelta

import weir


@dataclass
class Side:
    """The sum of the deviations in one direction, and the event at which it left 0."""

    sum: float = 0.0
    since: weir.Event | None = None

    def add(self, deviation: float, slack: float, cap: float, event: weir.Event) -> None:
        self.sum = min(max(0.0, self.sum + deviation - slack), cap)
        self.since = (self.since or event) if self.sum > 0 else None


@dataclass
class State:
    up: Side = field(default_factory=Side)
    down: Side = field(default_factory=Side)
    drifting: str | None = None


class Cusum(weir.Pattern[State], version="1.0.0"):
    """Reports a value that drifts from its target, by two cumulative sums."""

    value: str = weir.setting("the expression to watch", default="value")
    target: float = weir.setting("what the value should be")
    slack: float = weir.setting("how far from the target a reading may be without counting")
    threshold: float = weir.setting("the sum above which a drift begins")
    forget: timedelta = weir.setting("how long a silent key is kept", default=timedelta(hours=1))

    def check(self) -> None:
        if self.slack < 0:
            raise weir.SettingError("slack", "`slack` must be 0 or more")
        if self.threshold <= 0:
            raise weir.SettingError("threshold", "`threshold` must be more than 0")
        if not self.forget:
            raise weir.SettingError("forget", "`forget` must be longer than 0s")

    def needs(self) -> weir.Needs:
        return weir.Needs(values=[self.value], ends=True)

    def on_event(self, state: State, event: weir.Event, cx: weir.Cx) -> None:
        value = weir.number(event.values[0])
        if value is None:
            return
        # The cap lets a long drift end soon after the value is back.
        deviation, cap = value - self.target, 2 * self.threshold
        state.up.add(deviation, self.slack, cap, event)
        state.down.add(-deviation, self.slack, cap, event)

        sides = {"up": state.up, "down": state.down}
        if state.drifting and sides[state.drifting].sum == 0:
            state.drifting = None
            cx.end()
        for direction, side in sides.items():
            if not state.drifting and side.sum > self.threshold:
                state.drifting = direction
                cx.begin(side.since, event, direction=direction, sum=side.sum)
        cx.wake_after(self.forget)

    def on_deadline(self, state: State, cx: weir.Cx) -> None:
        if state.drifting:
            cx.end()
        cx.forget()
