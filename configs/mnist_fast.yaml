# The quickest way that we know to 99.0% on MNIST's test set: mnist_conv's net, with one short cycle
# of a high learning rate.
extends: mnist_conv.yaml

optimizer: {type: adamw, lr: 3e-2, weight_decay: 0.05, schedule: one_cycle}
train: {epochs: 2}
