version: 1
name: yard
nodes: [DOCK, A, B, D, E, Café, SPARE, VAULT, LOFT, IDEA]
coord:
  {DOCK: [0, 0], A: [4, 0], B: [8, 0], D: [0, 3], E: [4, 3], Café: [8, 3], SPARE: [12, 3],
   VAULT: [12, 0], LOFT: [8, 0]}
edges:
  - {from: DOCK, to: A, both: true}
  - {from: A, to: B, both: true}
  - {from: B, to: Café, both: true}
  - {from: Café, to: E, both: true}
  - {from: E, to: D, both: true}
  - {from: D, to: DOCK, both: true}
  - {from: A, to: E, both: true}
  - {from: Café, to: SPARE, w: 40, both: true}
  - {from: B, to: VAULT, both: true}
  - {from: B, to: LOFT, w: 0.5, both: true}
  - {from: LOFT, to: E, w: 0.5}
  - {from: DOCK, to: IDEA, w: 0.5}
  - {from: IDEA, to: B, w: 0.5}
heading: {Café: 1.5}
floor: {DOCK: L1, A: L1, B: L1, D: L1, E: L1, Café: L1, SPARE: L1, VAULT: L1, IDEA: L1, LOFT: L2}
aliases: {canteen: Café}
docks: [DOCK, SPARE]
keepout: [VAULT, {x: 6, y: 5, radius: 1}]
