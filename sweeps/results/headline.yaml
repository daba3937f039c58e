# The README's headline, and QMIX beside it. The defaults were tuned on other seeds.
algo: [qicm, qmix]
engine: embedded
map: 6h_vs_8z
seed: 1..3
