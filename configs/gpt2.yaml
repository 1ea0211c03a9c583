# GPT-2 small from scratch: 124 million parameters. The data is a folder with a train.bin and a val.bin
# of GPT-2's token ids, as nanoGPT and llm.c prepare them.
precision: bf16

data:
  path: ../data/openwebtext
  text: {window: 1024, tokens: ids, vocabulary: 50257}

model:
  # The table is rounded up to a multiple of 128, which tensor cores multiply faster.
  - {type: embedding, size: 768, count: 50304, std: 0.02, name: tokens}
  - positions
  - {type: transformer, name: blocks, repeat: 12, heads: 12, causal: true, std: 0.02, output_std: 0.02 / 24^0.5}
  - layer_norm
  - {type: dense, units: 50304, tied: tokens, bias: false}

loss: cross_entropy
metrics: [perplexity]
optimizer:
  type: adamw
  lr: 6e-4
  betas: [0.9, 0.95]
  weight_decay: 0.1
  clip_norm: 1
  schedule: {type: cosine, warmup: 700 steps, min_lr: 6e-5}
train: {steps: 100000, batch_size: 32}
callbacks:
  log: {every: 100 steps}
  evaluate: {every: 1000 steps, samples: 1024}
  checkpoint: {every: 10m}
