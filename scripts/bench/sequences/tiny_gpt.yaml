extends: ../../../configs/tiny_gpt.yaml
