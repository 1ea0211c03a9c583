# Two LSTM layers that predict the next character of Shakespeare: 946,625 parameters.
precision: bf16

data:
  path: ../data/shakespeare
  text: {window: 128, vocabulary: 65}
  holdout: 0.1

model:
  - {type: embedding, size: 128}
  - {type: lstm, units: 256, layers: 2}
  - {type: dense, units: classes, init: pytorch}

loss: cross_entropy
metrics: [perplexity]
optimizer:
  type: adamw
  lr: 3e-3
  clip_norm: 1
  schedule: {type: cosine, min_lr: 1e-4}
train: {steps: 3000, batch_size: 64}
callbacks:
  log: {every: 100 steps}
  evaluate: {every: 500 steps}
  sample: {every: 1000 steps, temperature: 0.8}
