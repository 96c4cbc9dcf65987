from mission_rig import rig

__all__ = ["rig"]
