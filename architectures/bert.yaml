# BERT (Devlin et al., 2018), and models of its shape such as MiniLM, as transformers publishes them.
hub:
  reads: text
  members: [{when: {model_type: bert}}]
  vars: {tokens: vocab_size, context: max_position_embeddings, segments: type_vocab_size, width: hidden_size,
         depth: num_hidden_layers, heads: num_attention_heads, hidden: intermediate_size, eps: layer_norm_eps,
         drop: hidden_dropout_prob, attention_drop: attention_probs_dropout_prob,
         head_drop: [classifier_dropout, hidden_dropout_prob]}
  activation: {setting: hidden_act, default: gelu}
  needs: {position_embedding_type: absolute, is_decoder: false, tie_word_embeddings: true}
  classifier:
    transformers_class: BertForSequenceClassification
    layers:
      - {type: step, index: 0}
      - {type: dense, name: features, units: width, activation: tanh}
      - {type: dropout, rate: head_drop}
      - {type: dense, name: head, units: labels, std: 0.02}
  heads:
    - {when: {architectures: [BertModel, absent]}, gives: features}
    - when: {architectures: [BertForMaskedLM, BertForPreTraining]}
      gives: features
      outputs: {states: encoded, scores: output}
      layers:
        - {type: dense, name: transform, units: width, activation: ACTIVATION}
        - {type: layer_norm, name: transform_norm, eps: eps}
        - {type: dense, name: guess, units: tokens, tied: words}
    - {when: {architectures: BertForTokenClassification}, gives: scores, layers: [{type: dense, name: head, units: labels}]}
  lr: 0.025 / width
  lora: "*.blocks.*.self_attn"

vars: {tokens: 30522, context: 512, segments: 2, width: 768, depth: 12, heads: 12, hidden: 3072, eps: 1e-12,
       drop: 0.1, attention_drop: 0.1, head_drop: 0.1}

model:
  - {type: parameter, name: segment, shape: [segments, width]}
  - {type: embedding, name: words, from: x, count: tokens, size: width}
  - {type: expr, value: "input + segment[0, :]"}  # A text is one segment.
  - {type: positions, name: positions, count: context}
  - {type: layer_norm, name: embedded, eps: eps}
  - {type: dropout, rate: drop}
  - type: sequence
    name: encoded
    layers: [{type: transformer, name: blocks, repeat: depth, heads: heads, hidden: hidden, norm_first: false,
              hidden_activation: ACTIVATION, eps: eps, dropout: drop, attention_dropout: attention_drop}]

weights:
  strip: bert.
  aliases: {gamma: weight, beta: bias}
  rename:
    segment: bert.embeddings.token_type_embeddings
    words: bert.embeddings.word_embeddings
    positions: bert.embeddings.position_embeddings
    embedded: bert.embeddings.LayerNorm
    encoded.blocks: bert.encoder.layer
    self_attn.in_proj_*: [attention.self.query.*, attention.self.key.*, attention.self.value.*]
    self_attn.out_proj: attention.output.dense
    norm1: attention.output.LayerNorm
    linear1: intermediate.dense
    linear2: output.dense
    norm2: output.LayerNorm
    features: bert.pooler.dense
    head: classifier
    transform: cls.predictions.transform.dense
    transform_norm: cls.predictions.transform.LayerNorm
    guess: cls.predictions
  ignore: [embeddings.position_ids, pooler, cls, qa_outputs]
