extends: ../../../configs/banana_hint.yaml
