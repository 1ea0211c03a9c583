# An embedding, and both kinds of recurrent cell.
precision: bf16
data: {fields: {x: {shape: [12], classes: 300}, y: {classes: 5}}}
model:
  - {type: embedding, size: 16}
  - {type: lstm, units: 32}
  - {type: gru, units: 32}
  - flatten
  - {type: dense, units: 5}
loss: cross_entropy
