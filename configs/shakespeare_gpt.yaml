# nanoGPT's recipe for Shakespeare on a GPU: 10.7 million parameters. It overfits in the end, so use
# its best.safetensors.
extends: tiny_gpt.yaml
vars: {width: 384, heads: 6, depth: 6, window: 256, dropout: 0.2}
train: {steps: 5000, batch_size: 64}
callbacks:
  evaluate: {every: 250 steps}
