# DistilBERT (Sanh et al., 2019), as transformers publishes it.
hub:
  reads: text
  members: [{when: {model_type: distilbert}}]
  vars: {tokens: vocab_size, context: max_position_embeddings, width: dim, depth: n_layers, heads: n_heads,
         hidden: hidden_dim, drop: dropout, attention_drop: attention_dropout, head_drop: seq_classif_dropout}
  activation: {setting: activation, default: gelu}
  needs: {tie_word_embeddings: true}
  classifier:
    transformers_class: DistilBertForSequenceClassification
    layers:
      - {type: step, index: 0}
      - {type: dense, name: features, units: width, activation: relu}
      - {type: dropout, rate: head_drop}
      - {type: dense, name: head, units: labels, std: 0.02}
  heads:
    - {when: {architectures: [DistilBertModel, absent]}, gives: features}
    - when: {architectures: DistilBertForMaskedLM}
      gives: features
      outputs: {states: encoded, scores: output}
      layers:
        - {type: dense, name: transform, units: width, activation: ACTIVATION}
        - {type: layer_norm, name: transform_norm, eps: 1e-12}
        - {type: dense, name: guess, units: tokens, tied: words}
    - {when: {architectures: DistilBertForTokenClassification}, gives: scores, layers: [{type: dense, name: head, units: labels}]}
  lr: 0.025 / width
  lora: "*.blocks.*.self_attn"

vars: {tokens: 30522, context: 512, width: 768, depth: 6, heads: 12, hidden: 3072, drop: 0.1, attention_drop: 0.1,
       head_drop: 0.2}

model:
  - {type: embedding, name: words, count: tokens, size: width}
  - {type: positions, name: positions, count: context}
  - {type: layer_norm, name: embedded, eps: 1e-12}
  - {type: dropout, rate: drop}
  - type: sequence
    name: encoded
    layers: [{type: transformer, name: blocks, repeat: depth, heads: heads, hidden: hidden, norm_first: false,
              hidden_activation: ACTIVATION, eps: 1e-12, dropout: drop, attention_dropout: attention_drop}]

weights:
  strip: distilbert.
  rename:
    words: distilbert.embeddings.word_embeddings
    positions: distilbert.embeddings.position_embeddings
    embedded: distilbert.embeddings.LayerNorm
    encoded.blocks: distilbert.transformer.layer
    self_attn.in_proj_*: [attention.q_lin.*, attention.k_lin.*, attention.v_lin.*]
    self_attn.out_proj: attention.out_lin
    norm1: sa_layer_norm
    linear*: ffn.lin*
    norm2: output_layer_norm
    features: pre_classifier
    head: classifier
    transform: vocab_transform
    transform_norm: vocab_layer_norm
    guess: vocab_projector
  ignore: [embeddings.position_ids, "vocab_*", qa_outputs]
