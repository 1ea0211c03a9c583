extends: ../../../configs/gpt2.yaml
