# GPT-2 (Radford et al., 2019), as transformers publishes it.
hub:
  reads: text
  members: [{when: {model_type: gpt2}}]
  vars: {tokens: vocab_size, context: n_positions, width: n_embd, depth: n_layer, heads: n_head, hidden: n_inner,
         eps: layer_norm_epsilon, drop: resid_pdrop, attention_drop: attn_pdrop, input_drop: embd_pdrop}
  activation: {setting: activation_function, default: gelu_new}
  needs: {scale_attn_weights: true, scale_attn_by_inverse_layer_idx: false}
  classifier:
    transformers_class: GPT2ForSequenceClassification
    layers: [{type: step, name: features, index: -1}, {type: dense, name: head, units: labels, bias: false, init: zeros}]
  heads:
    - when: {architectures: GPT2LMHeadModel, tie_word_embeddings: false}
      gives: next_token
      layers: [{type: dense, name: lm_head, units: tokens, bias: false}]
    - when: {architectures: [GPT2LMHeadModel, GPT2Model, absent]}
      gives: next_token
      layers: [{type: dense, units: tokens, tied: words, bias: false}]
  lr: 0.04 / width
  lora: "blocks.*.self_attn"

vars: {tokens: 50257, context: 1024, width: 768, depth: 12, heads: 12, hidden: 4 * width, eps: 1e-5, drop: 0.1,
       attention_drop: 0.1, input_drop: 0.1}

model:
  - {type: embedding, name: words, count: tokens, size: width}
  - {type: positions, name: positions, count: context}
  - {type: dropout, rate: input_drop}
  - {type: transformer, name: blocks, repeat: depth, heads: heads, causal: true, hidden: hidden, eps: eps,
     hidden_activation: ACTIVATION, dropout: drop, attention_dropout: attention_drop}
  - {type: layer_norm, name: encoded, eps: eps}

weights:
  strip: transformer.
  rename:
    words: transformer.wte
    positions: transformer.wpe
    blocks: transformer.h
    norm*: ln_*
    self_attn.in_proj_*: attn.c_attn.*
    self_attn.out_proj: attn.c_proj
    linear1: mlp.c_fc
    linear2: mlp.c_proj
    encoded: transformer.ln_f
    head: score
  transpose: ["*.in_proj_weight", "*.out_proj.weight", "*.linear?.weight"]
  ignore: ["*.attn.bias", "*.attn.masked_bias", lm_head]  # The causal mask, and a copy of the embedding.
