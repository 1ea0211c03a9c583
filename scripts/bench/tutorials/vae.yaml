# The shape of the variational autoencoder in PyTorch's examples.
data: {fields: {x: {shape: [784]}}}
model:
  - {type: dense, units: 400, activation: relu, name: hidden}
  - {type: dense, units: 20, from: hidden, name: mu}
  - {type: dense, units: 20, from: hidden, name: log_sigma}
networks:
  decoder:
    inputs: [code]
    layers:
      - {type: dense, units: 400, activation: relu}
      - {type: dense, units: 784, activation: sigmoid}
outputs:
  reconstruction: decoder(mu + exp(log_sigma) * randn(20))
loss:
  distortion: 784 * bce(reconstruction, x)
  kl: kl_normal(mu, log_sigma)
optimizer: {type: adam, lr: 1e-3}
train: {batch_size: 128}
