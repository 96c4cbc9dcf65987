from building_rig import site

__all__ = ["site"]
