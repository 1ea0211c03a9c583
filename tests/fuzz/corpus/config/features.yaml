vars: {w: 2 * h, h: 4, v: [1, classes], m: [[1, 2], [3, 4]]}
base: &b {type: conv, k: [3, "3"]}
model:
  - {<<: *b, name: stem}
  - relu
  - type: residual
    layers: [*b, !!str pool]
loss: >
  a +
  b
empty: ~
#=model.residual1.conv1.k.0=5
#=model.relu1.slope={a: [1]}
#=base=null
