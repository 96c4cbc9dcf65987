# The values of Nav2 1.3's bringup, less most of those that the servers default to. A comment marks
# each departure. servers.py fills in the namespace.
bt_navigator:
  ros__parameters:
    odom_topic: /$namespace/odom
    bt_loop_duration: 10
    default_server_timeout: 500  # With bringup's 20 ms, a busy machine aborts goals at random.
    error_code_names: [compute_path_error_code, follow_path_error_code]

planner_server:
  ros__parameters:
    expected_planner_frequency: 20.0
    costmap_update_timeout: 1.0
    planner_plugins: [GridBased]
    GridBased: {plugin: "nav2_navfn_planner::NavfnPlanner", tolerance: 0.5}

controller_server:
  ros__parameters:
    controller_frequency: 20.0
    costmap_update_timeout: 0.3
    failure_tolerance: 0.3
    min_x_velocity_threshold: 0.001
    min_y_velocity_threshold: 0.5
    min_theta_velocity_threshold: 0.001
    progress_checker_plugins: [progress]
    progress:
      plugin: nav2_controller::SimpleProgressChecker
      required_movement_radius: 0.5
      movement_time_allowance: 10.0
    goal_checker_plugins: [arrival]
    arrival:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.25
      yaw_goal_tolerance: 0.25
    controller_plugins: [FollowPath, PurePursuit]  # Bringup has only the first.
    PurePursuit:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
    FollowPath:
      plugin: nav2_mppi_controller::MPPIController
      visualize: false  # Bringup draws the trajectories.
      batch_size: 2000
      prune_distance: 1.7
      regenerate_noises: true
      critics:
        - ConstraintCritic
        - CostCritic
        - GoalCritic
        - GoalAngleCritic
        - PathAlignCritic
        - PathFollowCritic
        - PathAngleCritic
        - PreferForwardCritic
      CostCritic: {near_goal_distance: 1.0}
      PathAlignCritic: {cost_weight: 14.0, max_path_occupancy_ratio: 0.05}
      PathFollowCritic: {offset_from_furthest: 5}
      PathAngleCritic: {cost_weight: 2.0, max_angle_to_furthest: 1.0}

local_costmap/local_costmap:
  ros__parameters:
    global_frame: odom
    rolling_window: true
    width: 3
    height: 3
    resolution: 0.05
    robot_radius: 0.22
    update_frequency: 5.0
    publish_frequency: 2.0
    always_send_full_costmap: true
    plugins: [voxels, inflation]
    voxels:
      plugin: nav2_costmap_2d::VoxelLayer
      z_resolution: 0.05
      z_voxels: 16
      publish_voxel_map: false  # Bringup draws the voxels.
      observation_sources: scan
      scan: &scan
        topic: /$namespace/scan
        data_type: LaserScan
        clearing: true
        max_obstacle_height: 2.0
        obstacle_max_range: 2.5
        raytrace_max_range: 3.0
        expected_update_rate: $scan_timeout_s  # 0, as in bringup, unless a scene sets it.
    inflation: &inflation
      plugin: nav2_costmap_2d::InflationLayer
      inflation_radius: 0.7
      cost_scaling_factor: 3.0

global_costmap/global_costmap:
  ros__parameters:
    resolution: 0.05
    robot_radius: 0.22
    track_unknown_space: true
    update_frequency: 1.0
    publish_frequency: 1.0
    always_send_full_costmap: true
    plugins: [walls, obstacles, inflation]
    walls: {plugin: "nav2_costmap_2d::StaticLayer", map_topic: /$namespace/map}
    obstacles: {plugin: "nav2_costmap_2d::ObstacleLayer", observation_sources: scan, scan: *scan}
    inflation: *inflation

behavior_server:
  ros__parameters:
    behavior_plugins: [spin, backup, drive_on_heading, assisted_teleop, wait]
    spin: {plugin: "nav2_behaviors::Spin"}
    backup: {plugin: "nav2_behaviors::BackUp"}
    drive_on_heading: {plugin: "nav2_behaviors::DriveOnHeading"}
    assisted_teleop: {plugin: "nav2_behaviors::AssistedTeleop"}
    wait: {plugin: "nav2_behaviors::Wait"}

velocity_smoother:
  ros__parameters:
    max_velocity: [0.5, 0.0, 2.0]
    min_velocity: [-0.5, 0.0, -2.0]
    max_accel: [2.5, 0.0, 3.2]
    max_decel: [-2.5, 0.0, -3.2]

docking_server:
  ros__parameters:
    controller: {v_linear_min: 0.15, v_linear_max: 0.15}
    dock_plugins: [charger]
    charger:
      plugin: opennav_docking::SimpleChargingDock
      staging_x_offset: -0.7
      use_battery_status: false
      use_external_detection_pose: false  # Bringup expects a camera to find the dock.
    docks: [DOCK]  # Bringup has none.
    DOCK: {type: charger, frame: map, pose: $dock}

loopback_simulator:
  ros__parameters:
    update_duration: 0.02
    base_frame_id: base_link  # There is no robot description to join it to base_footprint.
    scan_publish_dur: 3600.0  # The rig casts the scan.
    publish_clock: false  # Everything runs on the wall clock.
