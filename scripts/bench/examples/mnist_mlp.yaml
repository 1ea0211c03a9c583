extends: ../../../configs/mnist_mlp.yaml
