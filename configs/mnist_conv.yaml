# A small convolutional network for MNIST: 16,938 parameters.
precision: bf16

data:
  path: ../data/mnist
  fallback: ../data/mnist-sample

model:
  - {type: conv, filters: 16, kernel: 3, padding: same, activation: relu}
  - {type: max_pool, size: 2}
  - {type: conv, filters: 32, kernel: 3, padding: same, activation: relu}
  - {type: max_pool, size: 2}
  - {type: conv, filters: 32, kernel: 3, padding: same, activation: relu}
  - {type: max_pool, size: 2}
  - flatten
  - {type: dense, units: classes}

loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 1e-3}
train: {epochs: 10, batch_size: 128}

callbacks:
  evaluate: {every: [1 epoch, 10s]}
  checkpoint: {every: 60s, keep: 2}
