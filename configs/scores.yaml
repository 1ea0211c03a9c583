# 37 pictures of leaves, each with a score for disease: 1, 2.5 or 4. The scores become three classes,
# and `nntrain predict runs/scores data/scores/leaf-01.png` prints a score again.

data:
  path: ../data/scores/scores.csv
  fields:
    x: {shape: [32, 32, 3], standardize: true}  # The files differ in size.
    y: {column: score}

model:
  - {type: conv, filters: 8, kernel: 3, padding: same, activation: relu}
  - {type: max_pool, size: 2}
  - {type: conv, filters: 16, kernel: 3, padding: same, activation: relu}
  - {type: max_pool, size: 2}
  - flatten
  - {type: dense, units: classes}

loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 1e-3}
train: {epochs: 30, batch_size: 3}  # The last batch of each epoch has one sample.

callbacks:
  # There are too few samples to hold any out, so this shows only that the model fits.
  evaluate: {split: train, every: 1s}
