# The Vision Transformer (Dosovitskiy et al., 2020) and DeiT (Touvron et al., 2020), as timm publishes them.
hub:
  reads: photos
  members:
    - when: {architecture: [vit_tiny_patch16_224, vit_tiny_patch16_384, deit_tiny_patch16_224]}
      vars: {width: 192, heads: 3}
    - when: {architecture: [vit_small_patch16_224, vit_small_patch16_384, deit_small_patch16_224]}
      vars: {width: 384, heads: 6}
    - when: {architecture: [vit_base_patch16_224, vit_base_patch16_384, deit_base_patch16_224]}
    - when: {architecture: [vit_base_patch32_224, vit_base_patch32_384]}
      vars: {patch: 32}
    - when: {architecture: [vit_large_patch16_224, vit_large_patch16_384]}
      vars: {width: 1024, depth: 24, heads: 16}
  vars: {width: model_args.embed_dim, depth: model_args.depth, heads: model_args.num_heads, patch: model_args.patch_size}
  needs: {global_pool: token, model_args.global_pool: token}
  classifier: {layers: [{type: dense, name: head, units: labels, init: zeros}]}
  heads: [{gives: features}]
  lr: 0.04 / width
  lora: "blocks.*.self_attn"

vars: {width: 768, depth: 12, heads: 12, patch: 16}

model:
  - {type: patches, name: patches, size: patch, units: width}
  - {type: class_token, name: class_token}
  - {type: positions, name: positions}
  - {type: transformer, name: blocks, repeat: depth, heads: heads, eps: 1e-6}
  - {type: layer_norm, name: encoded, eps: 1e-6}
  - {type: step, name: features, index: 0}

weights:
  rename:
    patches: patch_embed.proj
    class_token.weight: cls_token
    positions.weight: pos_embed
    self_attn.in_proj_*: attn.qkv.*
    self_attn.out_proj: attn.proj
    linear*: mlp.fc*
    encoded: norm
