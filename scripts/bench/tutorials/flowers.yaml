# The shape of the net for photos of flowers in TensorFlow's tutorial on image classification.
data: {fields: {x: {shape: [180, 180, 3]}, y: {classes: 5}}}
model:
  - {type: conv, filters: 16, kernel: 3, padding: same, activation: relu}
  - max_pool
  - {type: conv, filters: 32, kernel: 3, padding: same, activation: relu}
  - max_pool
  - {type: conv, filters: 64, kernel: 3, padding: same, activation: relu}
  - max_pool
  - flatten
  - {type: dense, units: 128, activation: relu}
  - {type: dense, units: 5}
loss: cross_entropy
optimizer: {type: adam, lr: 1e-3}
train: {batch_size: 32}
