# The shape of the Fashion-MNIST classifier in PyTorch's quickstart.
data: {fields: {x: {shape: [28, 28, 1]}, y: {classes: 10}}}
model:
  - flatten
  - {type: dense, units: 512, repeat: 2, activation: relu}
  - {type: dense, units: 10}
loss: cross_entropy
optimizer: {type: sgd, lr: 1e-3}
train: {batch_size: 64}
