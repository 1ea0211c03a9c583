# ResNet-9 on Fashion-MNIST: 6.6 million parameters.
precision: bf16

data:
  path: ../data/fashion-mnist
  fields:
    x: {shape: [28, 28, 1], mean: 0.286, std: 0.353}
    y: {classes: 10}
  augment: [flip, {type: translate, pixels: 2}]

model:
  - &conv {type: conv, filters: 64, kernel: 3, padding: same, bias: false}
  - &norm {type: batch_norm, activation: relu}
  - {<<: *conv, filters: 128}
  - *norm
  - {type: max_pool, size: 2}
  - type: residual
    layers:
      - {<<: *conv, filters: 128}
      - *norm
      - {<<: *conv, filters: 128}
      - *norm
  - {<<: *conv, filters: 256}
  - *norm
  - {type: max_pool, size: 2}
  - {<<: *conv, filters: 512}
  - *norm
  - {type: max_pool, size: 2}
  - type: residual
    layers:
      - {<<: *conv, filters: 512}
      - *norm
      - {<<: *conv, filters: 512}
      - *norm
  - global_max_pool
  - {type: dense, units: classes}

loss: cross_entropy(output, y, 0.1)
metrics: [accuracy]
optimizer: {type: adamw, lr: 3e-3, weight_decay: 0.05, schedule: one_cycle}
train: {epochs: 20, batch_size: 512}
