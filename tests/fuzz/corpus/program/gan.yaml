networks:
  g:
    inputs: [z, label]
    layers:
      - {type: embedding, from: label, size: 2}
      - {type: concat, from: [z, embedding1]}
      - {type: dense, units: 18}
      - {type: reshape, shape: [3, 3, 2]}
      - {type: upsample, size: 2}
  d: {layers: [layer_norm, global_avg_pool, {type: expr, value: "tanh(global_avg_pool1)[0:1]"}, {type: dense, units: 1}]}
outputs: {fake: "g(randn(2), y)"}
phases:
  - {name: critic, update: d, loss: "bce(d(x), 1) + bce(d(fake), 0)", optimizer: rmsprop, repeat: 2}
  - {name: maker, update: [g], loss: "bce(d(fake), 1)"}
