from job_rig import robot

__all__ = ["robot"]
