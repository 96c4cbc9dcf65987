# The settings of nav2.launch.py, to suit Nav2's bringup defaults. To change them, pass a file like
# this as params_file. The watchdog takes its nav2 settings from here too.
worldbrain:
  ros__parameters:
    driver: nav2
    nav2:
      action: navigate_to_pose
    pose:
      source: tf
      base_frame: base_link
      timeout_s: 2.0  # AMCL renews map to odom only with each scan
    occupancy:
      costmap: true  # false if occupancy is remapped to the map
    mission:
      bypass: true  # Nav2 steers round obstacles in the corridor, and drives through places
      # Wider than the goal checker's 0.25 m and 0.25 rad, so that a small correction by AMCL does
      # not undo an arrival.
      arrival_tolerance: 0.4
      heading_tolerance: 0.35
      corridor: 1.5  # room for Nav2 to go round an obstacle and its inflation
      progress_timeout_s: 60.0  # time for its recoveries, which start after 10 s
      speed: 0.4
