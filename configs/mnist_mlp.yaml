# One hidden layer on MNIST, scored on a fifth of the training set that it never trains on.
precision: bf16

data:
  path: ../data/mnist
  fallback: ../data/mnist-sample
  holdout: 0.2

model:
  - flatten
  - {type: dense, units: 1568, activation: relu}
  - {type: dense, units: classes, activation: softmax}

loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 0.01}
train: {epochs: 5, batch_size: 100}
