# A variational autoencoder. Its loss is the negative evidence lower bound, in nats an image.
precision: bf16

vars: {latent: 20, pixels: 28 * 28}

data:
  path: ../data/mnist
  fallback: ../data/mnist-sample

model:
  - flatten
  - {type: dense, units: 400, activation: relu, name: hidden}
  - {type: dense, units: latent, from: hidden, name: mu}
  - {type: dense, units: latent, from: hidden, name: log_sigma}

networks:
  decoder:
    inputs: [code]
    layers:
      - {type: dense, units: 400, activation: relu}
      - {type: dense, units: pixels}
      - {type: reshape, shape: [28, 28, 1], activation: sigmoid}

outputs:
  reconstruction: decoder(mu + exp(log_sigma) * randn(latent))
  sample: decoder(randn(latent))

loss:
  distortion: pixels * bce(reconstruction, x)
  kl: kl_normal(mu, log_sigma)

optimizer: {type: adam, lr: 1e-3}
train: {epochs: 10, batch_size: 128}

callbacks:
  sample: {output: sample}
