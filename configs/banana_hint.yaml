# A conditional normalising flow that learns a curved prior x and a noisy measurement y of it, and
# can then sample the posterior of x for any y. The data's entropy, 2.457, bounds the loss below.
precision: fp32

vars:
  A: [[0.3, -0.2], [0.1, 0.4]]

data:
  generate:
    u: randn(2)
    x: concat(u[0], u[1] + 4 * u[0]^2 + 4)
    y: matmul(A, x) + 0.2 * randn(2)

networks:
  flow:
    layers: [{type: conditional_hint, split: 2, hidden: 64, repeat: 8}]

outputs:
  z: flow(concat(x, y))
  # y's half of the code does not depend on x, so any x will do to find it.
  posterior: inverse(flow, concat(randn(2), flow(concat(randn(2), y))[2:4]))[0:2]

loss: normal_nll(z) - logdet(z)
optimizer:
  type: adam
  lr: 1e-3
  schedule: {type: step, every: 100 steps, factor: 0.9}
train: {steps: 1000, batch_size: 64}
