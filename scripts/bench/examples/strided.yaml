# Strided convolutions and no pools: 47,786 parameters.
extends: lenet5.yaml

model:
  - {type: conv, filters: 16, kernel: 5, stride: 2, padding: 2, activation: relu}
  - {type: conv, filters: 32, kernel: 3, stride: 2, padding: 1, activation: relu}
  - {type: conv, filters: 32, kernel: 3, stride: 2, padding: 1, activation: relu}
  - flatten
  - {type: dense, units: 64, activation: relu}
  - {type: dense, units: classes}
