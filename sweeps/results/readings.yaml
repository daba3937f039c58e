# Other readings of the two papers, on one seed. battles.yaml has the defaults' runs.
engine: embedded
map: 3s_vs_5z
steps: 2M
grids:
  - {algo: qicm, attention.mask_self: false}
  - {algo: qicm, attention: {heads: 4, head_size: 64, projection_layers: 2}}
  - {algo: qmix+timar, aux.optimiser: shared, aux.weight: [1, 0.1]}
