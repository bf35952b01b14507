"""What a farm needs of the build on this machine, and how it tells the user of a fault."""

from collections.abc import Callable
from typing import NamedTuple

from gencuda.actions.action import Action, Result
from gencuda.cache.tiers import Notes
from gencuda.remote.settings import FarmSettings

TOPIC = "farm"


class Here(NamedTuple):
    notes: Notes
    cores: int
    tool_digest: Callable[[str], str]
    run: Callable[[Action], Result]
    """Runs a small action at once."""
    end: Callable[[Action], None]
    """Ends the process that is running this action, if there is one."""
    has_an_idle_slot: Callable[[], bool]

    def note_fault(self, settings: FarmSettings, what: str, effect: str = "stages ran here instead") -> None:
        self.notes.note_once(TOPIC, f"the farm at {settings.address} {what}, so {effect}")
