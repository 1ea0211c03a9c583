# The shape of Keras's example of imbalanced classification, on credit card fraud.
data: {fields: {x: {shape: [30]}, y: {shape: [1]}}}
model:
  - {type: dense, units: 256, activation: relu}
  - {type: sequence, repeat: 2, layers: [{type: dense, units: 256, activation: relu}, {type: dropout, rate: 0.3}]}
  - {type: dense, units: 1}
loss: bce
optimizer: {type: adam, lr: 1e-2}
train: {batch_size: 2048}
