# Every key that version 2 adds.
version: 2
name: annex
nodes: [CHARGE, Hall, Cabin 0, Cabin 1, Ward]
coord: {CHARGE: [0, 0], Hall: [4, 0], Cabin 0: [8, 0], Cabin 1: [1, 1], Ward: [1, 7]}
floor: {CHARGE: ground, Hall: ground, Cabin 0: ground, Cabin 1: first, Ward: first}
edges:
  - {from: CHARGE, to: Hall, both: true, door: bay, max_speed: 0.3}
  - {from: Hall, to: Cabin 0, both: true}
  - {from: Cabin 1, to: Ward, both: true}
floors:
  ground: {map: /maps/ground.yaml, mask: /maps/ground_mask.yaml}
  first: {map: /maps/first.yaml}
doors:
  bay: {open: open_bay, close: shut_bay}
  ward: {line: [[0, 4], [2, 4]], edges: [Cabin 1, Ward], wait_s: 20, by: person}
lifts:
  east:
    stops: [Cabin 0, {at: [1, 1], floor: first, yaw: 1.5}]
    size: [1.2, 2]
    wait_s: 45
    ride_s: 12
    by: rmf
    join: true
speed_limits:
  - {from: Cabin 1, to: Ward, percent: 40}
operations:
  - {name: chime, at: Hall, type: trigger_event, service: ring}
  - {name: lights, at: Cabin 1, to: Ward, trigger: ON_EXIT}
