# Without the augmentation, the label smoothing and the schedule, which the peers do not have.
extends: ../../../configs/cifar10_resnet9.yaml
data: {augment: null}
loss: cross_entropy
optimizer: {lr: 0.01, schedule: null, groups: [{match: ["*"], weight_decay: 5e-4}]}
