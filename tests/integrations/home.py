"""Home Assistant's own core and MQTT integration, run in this process."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from types import MappingProxyType
from typing import Any

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.mqtt import const

from rig import until


class Home:
    """It runs only while a test waits for it."""

    def __init__(self, folder: Path, port: int, login: tuple[str, str] | None = None) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "configuration.yaml").touch()
        broker = {"broker": "127.0.0.1", "port": port, "protocol": "5"}
        if login:
            broker |= {"username": login[0], "password": login[1]}
        self._loop = asyncio.new_event_loop()
        self._hass = self._loop.run_until_complete(_start(folder, broker))

    def names(self) -> list[str]:
        return sorted(state.name for state in self._hass.states.async_all())

    def expect(self, name: str, state: str | None, **attributes: object) -> None:
        """Waits until the entity of this name is so. With no state, until there is none."""

        def is_so() -> bool:
            named = [it for it in self._hass.states.async_all() if it.name == name]
            if state is None:
                return not named
            return any(
                it.state == state
                and all(it.attributes.get(key) == value for key, value in attributes.items())
                for it in named
            )

        until(
            is_so,
            lambda: f"{name} is not {state} with {attributes}: {self._hass.states.async_all()}",
            self.run_for,
        )

    def call(self, function: Callable[[Any], Any], argument: object) -> Any:
        """Calls one of its functions that must run in its loop."""

        async def call() -> Any:
            return function(argument)

        return self._loop.run_until_complete(call())

    def run_for(self, seconds: float) -> None:
        self._loop.run_until_complete(asyncio.sleep(seconds))

    def stop(self) -> None:
        if not self._loop.is_closed():
            self._loop.run_until_complete(self._hass.async_stop())
            self._loop.close()


async def _start(folder: Path, broker: dict[str, object]) -> Any:
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    # MQTT needs these only for its dialogs, and they would open a port.
    hass.config.components.update(["http", "file_upload"])
    await hass.async_start()
    if known := hass.config_entries.async_entries("mqtt"):
        await hass.config_entries.async_setup(known[0].entry_id)
        return hass
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="MQTT",
        data=broker,
        options={},
        source="user",
        version=const.CONFIG_ENTRY_VERSION,
        minor_version=const.CONFIG_ENTRY_MINOR_VERSION,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    return hass
