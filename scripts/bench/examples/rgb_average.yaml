# Colour images, average pools and dropout: 33,834 parameters.
extends: lenet5.yaml

data:
  fields:
    x: {shape: [32, 32, 3]}

model:
  - {type: conv, filters: 16, kernel: 3, padding: same, activation: relu}
  - {type: avg_pool, size: 2}
  - {type: conv, filters: 32, kernel: 3, padding: same, activation: relu}
  - {type: avg_pool, size: 2}
  - {type: conv, filters: 64, kernel: 3, padding: same, activation: relu}
  - {type: avg_pool, size: 2}
  - flatten
  - {type: dropout, rate: 0.25}
  - {type: dense, units: classes}
