version: 1
name: depot
nodes: [CHARGE, loading_bay_1, loading_bay_2, Café]
coord:
  CHARGE: [0, 0]
  loading_bay_1: [4, 0]
  loading_bay_2: [8, 0]
  Café: [4, 3]
edges:
  - {from: CHARGE, to: loading_bay_1, both: true}
  - {from: loading_bay_1, to: loading_bay_2, both: true}
  - {from: loading_bay_1, to: Café, both: true}
aliases:
  Goods in: loading_bay_1
tags:
  Café: [kitchen, drinks]
  loading_bay_2: [deliveries]
description:
  Café: The coffee machine is by the window.
