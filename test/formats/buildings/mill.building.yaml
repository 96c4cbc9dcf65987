# A traffic editor's file. L1 has 20 pixels to the metre. L2 has 10, and is drawn a quarter turned.
name: mill
coordinate_system: reference_image
reference_level_name: L1
levels:
  L2:
    drawing: {filename: upper.png}
    elevation: 4
    fiducials: [[300, 10, a], [300, 110, b], [200, 10, c], [5, 5, only here]]
    vertices:
      - [280, 110, 0, ""]
      - [220, 110, 0, loft]
      - [250, 100, 0, ""]
      - [250, 120, 0, ""]
    doors:
      - [2, 3, {name: [1, hatch], type: [1, sliding]}]
    lanes:
      - [0, 1, {bidirectional: [4, true], graph_idx: [2, 0]}]
  L1:
    drawing: {filename: lower.png}
    elevation: 0
    fiducials: [[0, 0, a], [200, 0, b], [0, 200, c]]
    vertices:
      - [0, 0, 0, ""]
      - [100, 0, 0, ""]
      - [20, 40, 0, plug, {is_charger: [4, true]}]
      - [120, 40, 0, ""]
      - [200, 40, 0, "", {lift_cabin: [1, hoist]}]
      - [70, 20, 0, ""]
      - [70, 60, 0, ""]
      - [120, 140, 0, bench]
      - [20, 140, 0, sink]
    measurements:
      - [0, 1, {distance: [3, 4.9]}]
      - [1, 0, {distance: [3, 5.1]}]
    doors:
      - [5, 6, {name: [1, front], type: [1, hinged]}]
    lanes:
      - [2, 3, {bidirectional: [4, true], graph_idx: [2, 0], speed_limit: [3, 0]}]
      - [3, 4, {bidirectional: [4, true], graph_idx: [2, 0], orientation: [1, ""]}]
      - [3, 7, {bidirectional: [4, false], graph_idx: [2, 0], speed_limit: [3, 0.25]}]
      - [7, 8, {bidirectional: [4, true], graph_idx: [2, 3]}]
    walls:
      - [0, 1, {}]
lifts:
  hoist:
    x: 200
    y: 40
    yaw: 0.5
    width: 1.5
    depth: 2
    reference_floor_name: L1
    lowest_floor: L1
    highest_floor: L2
    level_doors: {L1: [gate], L2: [gate]}
