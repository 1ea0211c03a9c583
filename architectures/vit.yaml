# The Vision Transformer (Dosovitskiy et al., 2020), as transformers publishes it.
hub:
  reads: photos
  members: [{when: {model_type: vit}}]
  vars: {width: hidden_size, depth: num_hidden_layers, heads: num_attention_heads, hidden: intermediate_size,
         patch: patch_size, eps: layer_norm_eps, drop: hidden_dropout_prob, attention_drop: attention_probs_dropout_prob}
  activation: {setting: hidden_act, default: gelu}
  needs: {qkv_bias: true}
  classifier:
    transformers_class: ViTForImageClassification
    layers: [{type: dense, name: head, units: labels, init: zeros}]
  heads: [{when: {architectures: [ViTModel, absent]}, gives: features}]
  lr: 0.04 / width
  lora: "blocks.*.self_attn"

vars: {width: 768, depth: 12, heads: 12, hidden: 3072, patch: 16, eps: 1e-12, drop: 0, attention_drop: 0}

model:
  - {type: patches, name: patches, size: patch, units: width}
  - {type: class_token, name: class_token}
  - {type: positions, name: positions}
  - {type: dropout, rate: drop}
  - {type: transformer, name: blocks, repeat: depth, heads: heads, hidden: hidden, eps: eps,
     hidden_activation: ACTIVATION, dropout: drop, attention_dropout: attention_drop}
  - {type: layer_norm, name: encoded, eps: eps}
  - {type: step, name: features, index: 0}

weights:
  strip: vit.
  rename:
    patches: vit.embeddings.patch_embeddings.projection
    class_token.weight: vit.embeddings.cls_token
    positions.weight: vit.embeddings.position_embeddings
    blocks: vit.encoder.layer
    norm1: layernorm_before
    self_attn.in_proj_*: [attention.attention.query.*, attention.attention.key.*, attention.attention.value.*]
    self_attn.out_proj: attention.output.dense
    norm2: layernorm_after
    linear1: intermediate.dense
    linear2: output.dense
    encoded: vit.layernorm
    head: classifier
  ignore: pooler
