# mnist_conv with noise on its input, trained for as long as it keeps improving.
extends: mnist_conv.yaml

data:
  augment: [{type: noise, std: 0.1}]

train: {epochs: 100}

callbacks:
  reduce_lr: {patience: 5, factor: 0.1}
  early_stop: {patience: 10, target: 0.999}
