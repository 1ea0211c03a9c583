# CIFAR-10 to 94% as fast as can be. The recipe is Keller Jordan's airbench94_muon
# (github.com/KellerJordan/cifar10-airbench), with its rates restated for a mean loss.
# It averages 94.01% in its own 8 epochs, so it has one more here.
precision: bf16

vars:
  batch: 2000
  decay: 0.004 # the share of a bias or of the head that a step at the full rate takes away
  bias_lr: 0.053 * batch
  head_lr: 0.67 * batch / 256

data:
  path: ../data/cifar10
  fields:
    x: {shape: [32, 32, 3], mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
    y: {classes: 10}
  augment: [{type: flip, alternate: true}, {type: translate, pixels: 2, edges: reflect}]
test_augment: [flip, translate]

model:
  - {type: conv, name: stem, filters: 24, kernel: 2, init: whiten, activation: gelu}
  - &conv {type: conv, filters: 64, kernel: 3, padding: same, bias: false, init: identity}
  - max_pool
  - &norm {type: batch_norm, momentum: 0.4, eps: 1e-12, activation: gelu}
  - *conv
  - *norm
  - &wide {<<: *conv, filters: 256}
  - max_pool
  - *norm
  - *wide
  - *norm
  - *wide
  - max_pool
  - *norm
  - *wide
  - *norm
  - {type: max_pool, size: 3}
  - flatten
  - {type: dense, name: head, units: classes, bias: false, init: lecun_uniform}
  - {type: expr, value: input / 16}
freeze: [stem.weight, "batch_norm*.weight"]

loss: cross_entropy(output, y, 0.2)
metrics: [accuracy]
optimizer:
  type: muon
  lr: 0.24
  momentum: 0.6
  weight_decay: 0
  ns_steps: 3
  adjust_lr_fn: none
  normalize_weights: true
  schedule: linear
  groups:
    - {match: stem.bias, schedule: {type: linear, end: 3 epochs}}
    - &sgd {match: "*.bias", type: sgd, momentum: 0.85, nesterov: true, lr: bias_lr, weight_decay: decay / bias_lr}
    - {<<: *sgd, match: head, lr: head_lr, weight_decay: decay / head_lr}
train: {epochs: 9, batch_size: batch, drop_last: true}

# The test split is scored once, at the end, and chooses nothing.
callbacks:
  evaluate: {every: []}
