extends: ../../../configs/char_lstm.yaml
