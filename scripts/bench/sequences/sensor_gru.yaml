extends: ../../../configs/sensor_gru.yaml
