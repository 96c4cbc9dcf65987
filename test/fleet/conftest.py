from fleet_rig import robot

__all__ = ["robot"]
