# What a job may do at a stop. Name this file in the parameter `actions_file`, and keep only what
# the robot has: an agent can use everything here, and nothing else. See docs/actions.md.

# A service with no arguments. A reply whose `success` is false is a failure.
beep:
  service: beep
  type: std_srvs/srv/Trigger
  description: Sound the buzzer.
  timeout_s: 5
  on_failure: continue

# Needs: ros2 run worldbrain_ros snapshot --ros-args -r image:=camera/image_raw
photo:
  service: snapshot/save
  type: std_srvs/srv/Trigger
  description: Save a picture from the camera. The result holds the file's path.
  timeout_s: 15
  duration_s: 1

# A topic. The agent picks the brightness, and the colour stays amber.
light:
  topic: light
  type: std_msgs/msg/ColorRGBA
  description: Set the brightness of the amber lamp.
  arguments:
    brightness: {field: a, min: 0, max: 1, default: 1}
  fixed: {r: 1.0, g: 0.75, b: 0.0}
  on_failure: continue

# The agent picks one of the operator's phrases. `max_length: 200` would let it write its own.
say:
  topic: say
  type: std_msgs/msg/String
  description: Speak a phrase.
  arguments:
    phrase: {field: data, choices: [Your delivery is here, Please close the lid, Thank you]}
  on_failure: continue

lid:
  service: lid/open
  type: std_srvs/srv/SetBool
  description: Open or close the lid.
  arguments:
    open: {field: data, type: boolean}
  # places: [A, B]  # Only at these places of the world.
  timeout_s: 10
  duration_s: 3

# A ROS action, on Nav2's behavior server. Without nav2_msgs the node warns, and only this is lost.
wait:
  action: wait
  type: nav2_msgs/action/Wait
  description: Have Nav2 stand by for some seconds.
  arguments:
    seconds: {field: time.sec, type: integer, min: 1, max: 60, default: 5}
  timeout_s: 70
  duration_s: 5
