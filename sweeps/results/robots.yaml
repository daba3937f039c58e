# MAT with and without TIMAR, at the defaults.
algo: [mat, mat+timar]
env: mujoco:HalfCheetah-6x1
steps: 2M
seed: 1..3
