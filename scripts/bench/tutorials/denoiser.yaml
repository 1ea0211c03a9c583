# The shape of Keras's convolutional autoencoder for denoising digits.
data: {fields: {x: {shape: [28, 28, 1]}, y: {shape: [28, 28, 1]}}}
model:
  - {type: sequence, repeat: 2, layers: [{type: conv, filters: 32, kernel: 3, padding: same, activation: relu}, max_pool]}
  - {type: conv_transpose, filters: 32, kernel: 3, stride: 2, padding: same, repeat: 2, activation: relu}
  - {type: conv, filters: 1, kernel: 3, padding: same}
loss: bce
optimizer: {type: adam, lr: 1e-3}
train: {batch_size: 128}
