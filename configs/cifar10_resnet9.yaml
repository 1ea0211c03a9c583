# ResNet-9 on CIFAR-10: 6.6 million parameters. The net and recipe follow David Page's cifar10-fast.
precision: bf16

data:
  path: ../data/cifar10
  fields:
    x: {shape: [32, 32, 3], mean: [0.491, 0.482, 0.447], std: [0.247, 0.243, 0.262]}
    y: {classes: 10}
  augment: [flip, {type: translate, pixels: 4}, {type: cutout, size: 8}]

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
  - {type: expr, value: input / 8} # maxima are large, and would start the head off too sure

loss: cross_entropy(output, y, 0.2)
metrics: [accuracy]
optimizer:
  type: sgd
  lr: 0.4
  momentum: 0.9
  nesterov: true
  weight_decay: 5e-4
  schedule: {type: linear, warmup: 5 epochs}
train: {epochs: 36, batch_size: 512, drop_last: true}
