# The settings of sim.launch.py.
worldbrain:
  ros__parameters:
    mission:
      speed: 0.8
    building:  # sim_carrier works them
      doors: sim
      lifts: sim

waypoint_follower:
  ros__parameters:
    max_speed: 1.0
    max_acceleration: 1.5
    max_turn_rate: 2.0
