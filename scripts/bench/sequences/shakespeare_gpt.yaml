extends: ../../../configs/shakespeare_gpt.yaml
