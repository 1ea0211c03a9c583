data:
  generate: {x: randn(4), y: "matmul(x[0:2], [[1, 2], [3, 4]]) + rand(2)"}
networks:
  f: {layers: [act_norm, householder, {type: conditional_hint, split: 4, hidden: 3}, {type: hint, hidden: 2}]}
outputs: {z: "f(concat(x, y))", back: "inverse(f, z)"}
loss: normal_nll(z) - logdet(z)
optimizer: {type: sgd, momentum: 0.9, schedule: {type: step, every: 5 steps, factor: 0.5}}
train: {steps: 10}
