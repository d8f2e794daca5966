"""Write a Weir plugin in Python: subclass `Pattern`, `Filter` or `Decoder` in `plugin.py`.

Only `weir.runtime` needs the gateway. The rest can be imported by any Python from 3.11 on.
"""

from .cx import Cx, Report
from .decoder import Decoder, KeyedDecoder, Message, RejectedError
from .event import Event
from .filter import DROP, PASS, Filter, Rewrite, Verdict
from .needs import FilterNeeds, Needs
from .pattern import Pattern
from .settings import SettingError, setting
from .values import Value, number, same

__all__ = [
    "DROP",
    "PASS",
    "Cx",
    "Decoder",
    "Event",
    "Filter",
    "FilterNeeds",
    "KeyedDecoder",
    "Message",
    "Needs",
    "Pattern",
    "RejectedError",
    "Report",
    "Rewrite",
    "SettingError",
    "Value",
    "Verdict",
    "number",
    "same",
    "setting",
]
