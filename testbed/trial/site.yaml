#                                  Archive (closed)   Lab (ask first)
#                                      |                 |
#            Café ----- Kitchen --- Post Room     Meeting Room East
#             |            |    pillar |                 |
# Charger - Reception - junction_1 - junction_2 --- junction_3 -- Server Room (keep-out)
#             |            |           |                 |
#         Workshop  Meeting Room West  loading_bay_1 - loading_bay_2
version: 1
name: depot
nodes: [Charger, Reception, junction_1, junction_2, junction_3, Server Room, Café, Kitchen,
        Post Room, Meeting Room East, Archive, Lab, Workshop, Meeting Room West, loading_bay_1,
        loading_bay_2]
docks: [Charger]
keepout: [Server Room]
coord:
  Charger: [0, 0]
  Reception: [4, 0]
  junction_1: [8, 0]
  junction_2: [14, 0]
  junction_3: [20, 0]
  Server Room: [24, 0]
  Café: [4, 4]
  Kitchen: [8, 4]
  Post Room: [14, 4]
  Meeting Room East: [20, 4]
  Archive: [14, 8]
  Lab: [20, 8]
  Workshop: [4, -4]
  Meeting Room West: [8, -4]
  loading_bay_1: [14, -4]
  loading_bay_2: [20, -4]
aliases: {front desk: Reception, mail room: Post Room}
tags:
  Café: [coffee]
  Kitchen: [coffee, fridge]
  Workshop: [tools]
description:
  Workshop: Has the 3D printer.
  loading_bay_2: Where the parcel van stops.
  Reception: The first aid kit is kept here.
edges:
  - {from: Charger, to: Reception, both: true}
  - {from: Reception, to: junction_1, both: true}
  - {from: junction_1, to: junction_2, both: true}
  - {from: junction_2, to: junction_3, both: true}
  - {from: junction_3, to: Server Room, both: true}
  - {from: Reception, to: Café, both: true}
  - {from: Café, to: Kitchen, both: true}
  - {from: junction_1, to: Kitchen, both: true}
  - {from: Kitchen, to: Post Room, w: 5, both: true}
  - {from: junction_2, to: Post Room, both: true}
  - {from: Post Room, to: Archive, both: true}
  - {from: junction_3, to: Meeting Room East, both: true}
  - {from: Meeting Room East, to: Lab, both: true}
  - {from: Reception, to: Workshop, both: true}
  - {from: junction_1, to: Meeting Room West, both: true}
  - {from: junction_2, to: loading_bay_1, both: true}
  - {from: junction_3, to: loading_bay_2, both: true}
  - {from: loading_bay_1, to: loading_bay_2, both: true}
