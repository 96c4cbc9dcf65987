"""vda5050_bridge: joins the node in its namespace to a fleet, through an MQTT broker."""

from __future__ import annotations

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.ros.client import NodeConnection
from worldbrain_ros.ros.support import parameters
from worldbrain_ros.ros.support.process import Process, steady_timer
from worldbrain_ros.vda5050.settings import BridgeSettings, refuse_secrets


class Vda5050Bridge(Process):
    def __init__(self) -> None:
        super().__init__("vda5050_bridge")
        try:
            from worldbrain_ros.vda5050.bridge import Bridge
        except ImportError:
            reason = 'vda5050_bridge needs an MQTT client. Install it: pip install "paho-mqtt>=2.1"'
            raise BrainError(Code.MISSING_DEPENDENCY, reason) from None
        settings = self._settings()
        self._robot = NodeConnection(self.get_namespace(), False, name="vda5050", patient=False)
        try:
            self._bridge = Bridge(self._robot, settings)
        except BrainError:
            self._robot.close()
            raise
        steady_timer(self, 1.0, self._check)

    def wind_down(self) -> None:
        self._bridge.close()
        self._robot.close()

    def _settings(self) -> BridgeSettings:
        overrides = getattr(self, "_parameter_overrides", {})
        given = {name: parameter.value for name, parameter in overrides.items()}
        refuse_secrets(given)
        if not isinstance(serial := given.get("serial_number", ""), str):
            # YAML reads 0042 as 34, and the robot would then take the orders of number 34.
            reason = f"Parameter serial_number: it was read as {serial!r}. Put it in quotes."
            raise BrainError(Code.INVALID_ARGUMENT, reason)
        settings = parameters.declare(self, BridgeSettings)
        parameters.refuse_misspellings(self)
        serial_number = settings.serial_number or self.get_namespace().strip("/").replace("/", "_")
        if not serial_number:
            raise BrainError(Code.INVALID_ARGUMENT, "Set the parameter serial_number.")
        return settings.model_copy(update={"serial_number": serial_number})

    def _check(self) -> None:
        """A bridge that has failed must not stay online."""
        self.finished = not self._bridge.alive
