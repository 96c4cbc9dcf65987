# Two floors joined by a lift, with a door on each and a slow ramp.
version: 2
name: two_floors
nodes: [CHARGE, Lobby, Store, Lift 1, Lift 2, Landing, Lab, Office]
coord:
  CHARGE: [0, 0]
  Lobby: [4, 0]
  Store: [4, -5]
  Lift 1: [8, 0]
  Lift 2: [8, 0]
  Landing: [4, 0]
  Lab: [4, 5]
  Office: [-2, 0]
floor:
  CHARGE: L1
  Lobby: L1
  Store: L1
  Lift 1: L1
  Lift 2: L2
  Landing: L2
  Lab: L2
  Office: L2
edges:
  - {from: CHARGE, to: Lobby, both: true}
  - {from: Lobby, to: Store, both: true, door: store_door}
  - {from: Lobby, to: Lift 1, both: true}
  - {from: Lift 2, to: Landing, both: true}
  - {from: Landing, to: Lab, both: true}
  - {from: Landing, to: Office, both: true, max_speed: 0.2}
doors:
  lab_door: {line: [[3.4, 2.5], [4.6, 2.5]], floor: L2, wait_s: 8}
lifts:
  main_lift: {stops: [Lift 1, Lift 2], size: [1.6, 1.6]}
