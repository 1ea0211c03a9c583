# ResNet-18 on CIFAR-10, with the 3x3 stem that small images call for: 11.2 million parameters.
extends: cifar10_resnet9.yaml

model:
  - &conv {type: conv, filters: 64, kernel: 3, padding: same, bias: false}
  - &norm {type: batch_norm, activation: relu}
  - {type: residual, repeat: 2, activation: relu, layers: [*conv, *norm, *conv, batch_norm]}
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 128, stride: 2}, *norm, {<<: *conv, filters: 128}, batch_norm]
    shortcut: [{<<: *conv, filters: 128, kernel: 1, stride: 2}, batch_norm]
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 128}, *norm, {<<: *conv, filters: 128}, batch_norm]
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 256, stride: 2}, *norm, {<<: *conv, filters: 256}, batch_norm]
    shortcut: [{<<: *conv, filters: 256, kernel: 1, stride: 2}, batch_norm]
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 256}, *norm, {<<: *conv, filters: 256}, batch_norm]
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 512, stride: 2}, *norm, {<<: *conv, filters: 512}, batch_norm]
    shortcut: [{<<: *conv, filters: 512, kernel: 1, stride: 2}, batch_norm]
  - type: residual
    activation: relu
    layers: [{<<: *conv, filters: 512}, *norm, {<<: *conv, filters: 512}, batch_norm]
  - global_avg_pool
  - {type: dense, units: classes}

train: {epochs: 45}
