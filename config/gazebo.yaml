# The settings of gazebo.launch.py, for the robot of gazebo/rooms.sdf.
/**:
  ros__parameters:
    use_sim_time: true

worldbrain:
  ros__parameters:
    same_frames: [odom]  # The robot starts at the world's origin.
    mission:
      arrival_tolerance: 0.15  # It leaves room for the drift of wheel odometry.
    battery:
      scale: percent
      percent_per_metre: 0.0
      percent_per_minute: 1.7  # Gazebo drains it by time alone.
      sag: 0.0  # Its gauge counts charge, so a fall under load is real.

waypoint_follower:
  ros__parameters:
    max_speed: 0.5
