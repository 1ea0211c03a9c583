extends: ../../../configs/mnist_conv.yaml
