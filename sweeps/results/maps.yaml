# QICM at the defaults, once on each of its paper's other six maps.
algo: qicm
engine: embedded
map: [3m, 3s5z, 1c3s5z, 2c_vs_64zg, MMM2, 3s5z_vs_3s6z]
steps: 2M
