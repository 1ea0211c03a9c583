vars: {w: 4}
data: {augment: [flip, {type: translate, pixels: 1}, {type: cutout, size: 2}, {type: noise, std: 0.1}]}
model:
  - {type: conv, filters: w, kernel: [3, 1], padding: same, groups: 2, activation: {type: leaky_relu, slope: 0.2}}
  - {type: residual, repeat: 2, layers: [batch_norm, {type: conv, filters: w, kernel: 1}]}
  - {type: max_pool, size: 2, name: small}
  - {type: conv_transpose, filters: 2, kernel: 2, stride: 2}
  - {type: concat, from: [conv_transpose1, x]}
  - {type: group_norm, groups: 2}
  - flatten
  - {type: dropout, rate: 0.5}
  - {type: dense, units: classes, activation: softmax}
loss: {fit: cross_entropy, small: 0.1 * mean(abs(small))}
metrics: {top: "top_k(output, y, 2)"}
freeze: conv1
optimizer: {type: adamw, clip_norm: 1, schedule: {type: cosine, warmup: 1 step}, groups: [{match: "*.bias", lr: 0.1}]}
train: {epochs: 2, batch_size: 4, accumulate: 2, ema: 0.9}
callbacks: {early_stop: {patience: 2}, reduce_lr: true}
