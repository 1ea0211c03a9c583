# ResNet-50, ResNet-101 and ResNet-152 (He et al., 2015), as timm publishes them: the 3x3 has the stride.
hub:
  reads: photos
  members:
    - {when: {architecture: resnet50}}
    - {when: {architecture: resnet101}, vars: {blocks: [3, 4, 23, 3]}}
    - {when: {architecture: resnet152}, vars: {blocks: [3, 8, 36, 3]}}
  needs: {global_pool: avg, model_args.global_pool: avg}
  classifier: {layers: [{type: dense, name: head, units: labels, init: zeros}]}
  heads: [{gives: features}]
  lr: 2e-4
  head_lr: 1e-2

vars: {width: 64, blocks: [3, 4, 6, 3]}

model:
  - {type: conv, filters: width, kernel: 7, stride: 2, padding: 3, bias: false}
  - &norm {type: batch_norm, activation: relu}
  - {type: max_pool, size: 3, stride: 2, padding: 1}
  - type: residual
    name: first1
    activation: relu
    layers: [&in1 {type: conv, filters: width, kernel: 1, bias: false}, *norm,
             &mid1 {<<: *in1, kernel: 3, padding: 1}, *norm,
             &out1 {<<: *in1, filters: 4 * width}, batch_norm]
    shortcut: [*out1, batch_norm]
  - {type: residual, name: layer1, repeat: "blocks[0] - 1", activation: relu,
     layers: [*in1, *norm, *mid1, *norm, *out1, batch_norm]}
  - type: residual
    name: first2
    activation: relu
    layers: [&in2 {<<: *in1, filters: 2 * width}, *norm,
             {<<: &mid2 {<<: *in2, kernel: 3, padding: 1}, stride: 2}, *norm,
             &out2 {<<: *in1, filters: 8 * width}, batch_norm]
    shortcut: [{<<: *out2, stride: 2}, batch_norm]
  - {type: residual, name: layer2, repeat: "blocks[1] - 1", activation: relu,
     layers: [*in2, *norm, *mid2, *norm, *out2, batch_norm]}
  - type: residual
    name: first3
    activation: relu
    layers: [&in3 {<<: *in1, filters: 4 * width}, *norm,
             {<<: &mid3 {<<: *in3, kernel: 3, padding: 1}, stride: 2}, *norm,
             &out3 {<<: *in1, filters: 16 * width}, batch_norm]
    shortcut: [{<<: *out3, stride: 2}, batch_norm]
  - {type: residual, name: layer3, repeat: "blocks[2] - 1", activation: relu,
     layers: [*in3, *norm, *mid3, *norm, *out3, batch_norm]}
  - type: residual
    name: first4
    activation: relu
    layers: [&in4 {<<: *in1, filters: 8 * width}, *norm,
             {<<: &mid4 {<<: *in4, kernel: 3, padding: 1}, stride: 2}, *norm,
             &out4 {<<: *in1, filters: 32 * width}, batch_norm]
    shortcut: [{<<: *out4, stride: 2}, batch_norm]
  - {type: residual, name: layer4, repeat: "blocks[3] - 1", activation: relu,
     layers: [*in4, *norm, *mid4, *norm, *out4, batch_norm]}
  - {type: global_avg_pool, name: features}

weights:
  rename:
    first*: layer*.0
    layer1.*: layer1.*+1
    layer2.*: layer2.*+1
    layer3.*: layer3.*+1
    layer4.*: layer4.*+1
    shortcut.conv1: downsample.0
    shortcut.batch_norm1: downsample.1
    batch_norm*: bn*
    head: fc
  ignore: "*.num_batches_tracked"
