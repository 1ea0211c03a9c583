# A GRU that tells six activities apart, from 128 readings of nine motion sensors. The data is a
# folder with an x_train.npy of [samples, 128, 9] and a y_train.npy of classes.
precision: bf16

data:
  path: ../data/sensors
  fields:
    x: {shape: [128, 9], standardize: true}
    y: {classes: 6}

model:
  - {type: gru, units: 64, output: last}
  - {type: dense, units: classes, init: pytorch}

loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adamw, lr: 3e-3, clip_norm: 1, schedule: cosine}
train: {epochs: 30, batch_size: 64}
