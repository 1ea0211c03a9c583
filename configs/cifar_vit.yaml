# A small vision transformer on CIFAR-10: 2.7 million parameters.
precision: bf16

data:
  path: ../data/cifar10
  fields:
    x: {shape: [32, 32, 3], mean: [0.491, 0.482, 0.447], std: [0.247, 0.243, 0.262]}
    y: {classes: 10}
  augment: [flip, {type: translate, pixels: 4}]

model:
  - {type: patches, size: 4, units: 192}
  - positions
  - {type: transformer, name: blocks, repeat: 6, heads: 3, std: 0.02}
  - layer_norm
  - global_avg_pool
  - {type: dense, units: classes}

loss: cross_entropy
metrics: [accuracy]
optimizer:
  type: adamw
  lr: 1e-3
  weight_decay: 0.05
  clip_norm: 1
  schedule: {type: cosine, warmup: 2 epochs}
train: {epochs: 50, batch_size: 128}
