# LeNet-5 as it is written today, with ReLU and max pools: 61,706 parameters.
# Like the other configs here it names no files, so it serves only `nntrain bench` and `check`.
precision: bf16

data:
  fields:
    x: {shape: [28, 28, 1]}
    y: {classes: 10}

model:
  - {type: conv, filters: 6, kernel: 5, padding: 2, activation: relu}
  - {type: max_pool, size: 2}
  - {type: conv, filters: 16, kernel: 5, activation: relu}
  - {type: max_pool, size: 2}
  - flatten
  - {type: dense, units: 120, activation: relu}
  - {type: dense, units: 84, activation: relu}
  - {type: dense, units: classes}

loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 1e-3}
train: {epochs: 10, batch_size: 128}
