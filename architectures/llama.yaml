# Llama (Touvron et al., 2023), and models of its shape such as SmolLM2, as transformers publishes them.
hub:
  reads: text
  members: [{when: {model_type: llama}}]
  vars: {tokens: vocab_size, context: max_position_embeddings, width: hidden_size, depth: num_hidden_layers,
         heads: num_attention_heads, key_heads: num_key_value_heads, head_size: head_dim, hidden: intermediate_size,
         eps: rms_norm_eps, base: [rope_parameters.rope_theta, rope_theta], attention_drop: attention_dropout}
  activation: {setting: hidden_act, default: silu}
  needs: {attention_bias: false, mlp_bias: false, rope_scaling: absent, rope_parameters.rope_type: default,
          rope_parameters.type: default, rope_interleaved: false, partial_rotary_factor: 1,
          rope_parameters.partial_rotary_factor: 1, sliding_window: absent}
  classifier:
    transformers_class: LlamaForSequenceClassification
    layers: [{type: step, name: features, index: -1}, {type: dense, name: head, units: labels, bias: false, init: zeros}]
  heads:
    - when: {architectures: [LlamaForCausalLM, absent], tie_word_embeddings: true}
      gives: next_token
      layers: [{type: dense, units: tokens, tied: words, bias: false}]
    - when: {architectures: [LlamaForCausalLM, absent]}
      gives: next_token
      layers: [{type: dense, name: lm_head, units: tokens, bias: false}]
    - {when: {architectures: LlamaModel}, gives: features}
  lr: 0.04 / width
  lora: "blocks.*.self_attn"

vars: {tokens: 32000, context: 2048, width: 4096, depth: 32, heads: 32, key_heads: heads, head_size: width / heads,
       hidden: 11008, eps: 1e-6, base: 10000, attention_drop: 0}

model:
  - {type: embedding, name: words, count: tokens, size: width}
  - {type: transformer, name: blocks, repeat: depth, heads: heads, key_heads: key_heads, head_size: head_size,
     causal: true, rotary: base, hidden: hidden, gated: true, hidden_activation: ACTIVATION, norm: rms_norm,
     eps: eps, bias: false, dropout: 0, attention_dropout: attention_drop}
  - {type: rms_norm, name: encoded, eps: eps}

weights:
  strip: model.
  rename:
    words: model.embed_tokens
    blocks: model.layers
    norm1: input_layernorm
    in_proj_*: [q_proj.*, k_proj.*, v_proj.*]
    out_proj: o_proj
    norm2: post_attention_layernorm
    linear1: [mlp.gate_proj, mlp.up_proj]
    linear2: mlp.down_proj
    encoded: model.norm
    head: score
  ignore: ["*.rotary_emb.inv_freq", lm_head]
