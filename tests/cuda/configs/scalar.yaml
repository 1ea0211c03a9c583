# In fp32 a resident convolution has no tensor cores.
precision: fp32
engine: resident
data: {fields: {x: {shape: [12, 12, 3]}, y: {classes: 5}}}
model:
  - {type: conv, filters: 8, kernel: 3, padding: same, activation: relu}
  - {type: conv, filters: 8, kernel: 3, stride: 2, groups: 2}
  - flatten
  - {type: dense, units: 5}
loss: cross_entropy
