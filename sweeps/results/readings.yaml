# Other readings of QICM's paper: no mask, and AERIAL's attention. battles.yaml has the default's runs.
algo: qicm
engine: embedded
map: 3s_vs_5z
steps: 2M
seed: 1..3
grids:
  - attention.mask_self: false
  - attention: {heads: 4, head_size: 64, projection_layers: 2}
