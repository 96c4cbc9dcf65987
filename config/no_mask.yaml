image: no_mask.pgm  # One free cell: the keep-out mask of a floor that has none.
resolution: 0.05
origin: [0.0, 0.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
