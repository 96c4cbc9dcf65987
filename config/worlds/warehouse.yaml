# A small warehouse: three aisles between two cross corridors. warehouse_map.yaml is its map.
version: 1
name: warehouse
nodes: [CHARGE, RECEIVING, SOUTH_1, SOUTH_2, SOUTH_3, AISLE_1, AISLE_2, AISLE_3,
        NORTH_1, NORTH_2, NORTH_3, PACKING, SHIPPING]
docks: [CHARGE]
coord:
  CHARGE: [0, 0]
  RECEIVING: [0, 2.5]
  SOUTH_1: [2.5, 0]
  SOUTH_2: [5.5, 0]
  SOUTH_3: [8.5, 0]
  AISLE_1: [2.5, 2.5]
  AISLE_2: [5.5, 2.5]
  AISLE_3: [8.5, 2.5]
  NORTH_1: [2.5, 5]
  NORTH_2: [5.5, 5]
  NORTH_3: [8.5, 5]
  PACKING: [11, 5]
  SHIPPING: [11, 0]
tags:
  RECEIVING: [goods in, deliveries]
  AISLE_1: [shelves, narrow]
  AISLE_2: [shelves]
  AISLE_3: [shelves, narrow]
  SHIPPING: [goods out, dispatch]
description:
  RECEIVING: Where incoming goods are unloaded.
  PACKING: Where orders are boxed and labelled.
  SHIPPING: Where parcels wait for collection.
edges:
  - {from: CHARGE, to: RECEIVING, both: true}
  - {from: CHARGE, to: SOUTH_1, both: true}
  - {from: SOUTH_1, to: SOUTH_2, both: true}
  - {from: SOUTH_2, to: SOUTH_3, both: true}
  - {from: SOUTH_3, to: SHIPPING, both: true}
  # The outer aisles are narrow, so they cost more than their length.
  - {from: SOUTH_1, to: AISLE_1, w: 3, both: true}
  - {from: AISLE_1, to: NORTH_1, w: 3, both: true}
  - {from: SOUTH_2, to: AISLE_2, both: true}
  - {from: AISLE_2, to: NORTH_2, both: true}
  - {from: SOUTH_3, to: AISLE_3, w: 3, both: true}
  - {from: AISLE_3, to: NORTH_3, w: 3, both: true}
  - {from: NORTH_1, to: NORTH_2, both: true}
  - {from: NORTH_2, to: NORTH_3, both: true}
  - {from: NORTH_3, to: PACKING, both: true}
