# QICM against QMIX at the defaults. On a hard map, also QICM's ablations and QMIX with TIMAR.
engine: embedded
steps: 2M
grids:
  - {algo: [qicm, qmix], map: [2s3z, 3s_vs_5z], seed: 1..3}
  - {algo: [qicm-no-per, qicm-no-td, qicm-no-attention, qmix+timar], map: 3s_vs_5z}
