# A GPT over the characters of Shakespeare, small enough for a laptop: nanoGPT's recipe for the CPU.
precision: bf16
vars: {width: 128, heads: 4, depth: 4, window: 64, dropout: 0}

data:
  path: ../data/shakespeare
  text: {window: window, vocabulary: 65}
  holdout: 0.1

model:
  - {type: embedding, size: width, std: 0.02, name: tokens}
  - positions
  - {type: dropout, rate: dropout}
  - type: transformer
    name: blocks
    repeat: depth
    heads: heads
    causal: true
    bias: false
    dropout: dropout
    std: 0.02
    output_std: 0.02 / (2 * depth)^0.5
  - {type: layer_norm, bias: false}
  - {type: dense, units: classes, tied: tokens, bias: false}

loss: cross_entropy
metrics: [perplexity]
optimizer:
  type: adamw
  lr: 1e-3
  betas: [0.9, 0.99]
  weight_decay: 0.1
  clip_norm: 1
  schedule: {type: cosine, warmup: 100 steps, min_lr: 1e-4}
train: {steps: 2000, batch_size: 12}
callbacks:
  log: {every: 100 steps}
  evaluate: {every: 500 steps}
  sample: {every: 500 steps, temperature: 0.8}
