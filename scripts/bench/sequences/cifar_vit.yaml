# Without the augmentation, which the peer does not have.
extends: ../../../configs/cifar_vit.yaml
data: {augment: null}
