# ResNet-18 and ResNet-34 (He et al., 2015), as timm publishes them.
hub:
  reads: photos
  members:
    - {when: {architecture: resnet18}}
    - {when: {architecture: resnet34}, vars: {blocks: [3, 4, 6, 3]}}
  needs: {global_pool: avg, model_args.global_pool: avg}
  classifier: {layers: [{type: dense, name: head, units: labels, init: zeros}]}
  heads: [{gives: features}]
  lr: 2e-4
  head_lr: 1e-2

vars: {width: 64, blocks: [2, 2, 2, 2]}

model:
  - {type: conv, filters: width, kernel: 7, stride: 2, padding: 3, bias: false}
  - &norm {type: batch_norm, activation: relu}
  - {type: max_pool, size: 3, stride: 2, padding: 1}
  - type: residual
    name: layer1
    repeat: blocks[0]
    activation: relu
    layers: [&conv {type: conv, filters: width, kernel: 3, padding: 1, bias: false}, *norm, *conv, batch_norm]
  - type: residual
    name: down2
    activation: relu
    layers: [{<<: &conv2 {<<: *conv, filters: 2 * width}, stride: 2}, *norm, *conv2, batch_norm]
    shortcut: [{<<: *conv2, kernel: 1, stride: 2, padding: 0}, batch_norm]
  - {type: residual, name: layer2, repeat: "blocks[1] - 1", activation: relu, layers: [*conv2, *norm, *conv2, batch_norm]}
  - type: residual
    name: down3
    activation: relu
    layers: [{<<: &conv3 {<<: *conv, filters: 4 * width}, stride: 2}, *norm, *conv3, batch_norm]
    shortcut: [{<<: *conv3, kernel: 1, stride: 2, padding: 0}, batch_norm]
  - {type: residual, name: layer3, repeat: "blocks[2] - 1", activation: relu, layers: [*conv3, *norm, *conv3, batch_norm]}
  - type: residual
    name: down4
    activation: relu
    layers: [{<<: &conv4 {<<: *conv, filters: 8 * width}, stride: 2}, *norm, *conv4, batch_norm]
    shortcut: [{<<: *conv4, kernel: 1, stride: 2, padding: 0}, batch_norm]
  - {type: residual, name: layer4, repeat: "blocks[3] - 1", activation: relu, layers: [*conv4, *norm, *conv4, batch_norm]}
  - {type: global_avg_pool, name: features}

weights:
  rename:
    down*: layer*.0
    layer2.*: layer2.*+1
    layer3.*: layer3.*+1
    layer4.*: layer4.*+1
    shortcut.conv1: downsample.0
    shortcut.batch_norm1: downsample.1
    batch_norm*: bn*
    head: fc
  ignore: "*.num_batches_tracked"
