# An encoder trained through the frozen generator of ising_gan, which must have been trained first.
#
# At beta = 1 the latent collapses: the KL term falls to nearly zero, and the labels stay near
# chance. Lower beta to make the encoder use z.
extends: ising_gan.yaml

vars: {beta: 1}

data: {holdout: 0.1}

weights: {file: ../runs/ising_gan, match: ["generator.*"]}
freeze: ["generator.*"]

networks: {critic: null}
phases: null

model:
  - {type: conv, filters: 32, kernel: 4, stride: 2, padding: 1, activation: &leaky {type: leaky_relu, slope: 0.2}}
  - {type: conv, filters: 64, kernel: 4, stride: 2, padding: 1, activation: *leaky}
  - {type: flatten, name: features}
  - {type: dense, units: latent, from: features, name: mu}
  - {type: dense, units: latent, from: features, name: log_sigma}
  - {type: dense, units: classes, from: features, name: label, activation: softmax}

outputs:
  fake: null
  reconstruction: generator(label, z)
  z: mu + exp(log_sigma) * randn(latent)

loss:
  mse: mse(reconstruction, x)
  label_error: mae(label, one_hot(y))
  kl: beta * kl_normal(mu, log_sigma)
metrics:
  accuracy: accuracy(label, y)
monitor: mse

optimizer: {lr: 1e-4, betas: [0.9, 0.8]}
train: {epochs: 20, batch_size: 100}

callbacks:
  sample: {output: reconstruction}
