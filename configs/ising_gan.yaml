# A conditional GAN that draws spins of the Ising model at a given temperature.
# `scripts/ising.py make` makes the data, and `scripts/ising.py score` judges the samples.
precision: bf16

vars: {latent: 100}

data:
  path: ../data/ising
  train: {x: spins.npy, y: temperatures.npy}

networks:
  generator:
    inputs: [label, z]
    layers:
      - {type: concat, from: [label, z]}
      - {type: dense, units: 7 * 7 * 128, activation: &leaky {type: leaky_relu, slope: 0.2}}
      - {type: reshape, shape: [7, 7, 128]}
      - {type: conv_transpose, filters: 128, kernel: 4, stride: 2, padding: 1, bias: false}
      - {type: batch_norm, activation: *leaky}
      - {type: conv_transpose, filters: 64, kernel: 4, stride: 2, padding: 1, bias: false}
      - {type: batch_norm, activation: *leaky}
      - {type: conv, filters: 1, kernel: 7, padding: 3, activation: tanh}
  critic:
    inputs: [image, label]
    layers:
      - {type: dense, units: 28 * 28, from: label}
      - {type: reshape, shape: [28, 28, 1], name: label_image}
      - {type: concat, from: [image, label_image]}
      - {type: conv, filters: 128, kernel: 3, stride: 2, padding: 1, activation: *leaky}
      - {type: dropout, rate: 0.4}
      - {type: conv, filters: 128, kernel: 3, stride: 2, padding: 1, activation: *leaky}
      - flatten
      - {type: dropout, rate: 0.4}
      - {type: dense, units: 1}

outputs:
  fake: generator(one_hot(y), randn(latent))

phases:
  - name: critic
    update: [critic]
    loss: bce(critic(x, one_hot(y)), 1) + bce(critic(fake, one_hot(y)), 0)
  - name: generator
    update: [generator]
    loss: bce(critic(fake, one_hot(y)), 1)

optimizer: {type: adam, lr: 2e-4, betas: [0.5, 0.99]}
train: {epochs: 100, batch_size: 128}

callbacks:
  sample: {output: fake, every: 10 epochs}
