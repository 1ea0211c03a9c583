# The shape of the CIFAR-10 net in TensorFlow's tutorial on convolutions.
data: {fields: {x: {shape: [32, 32, 3]}, y: {classes: 10}}}
model:
  - {type: conv, filters: 32, kernel: 3, activation: relu}
  - max_pool
  - {type: conv, filters: 64, kernel: 3, activation: relu}
  - max_pool
  - {type: conv, filters: 64, kernel: 3, activation: relu}
  - flatten
  - {type: dense, units: 64, activation: relu}
  - {type: dense, units: 10}
loss: cross_entropy
optimizer: {type: adam, lr: 1e-3}
train: {batch_size: 32}
