# Regression on a table: a car's miles per gallon from six numbers and one word.
# `nntrain predict runs/tabular data/auto-mpg.csv` answers in miles per gallon.

data:
  path: ../data/auto-mpg.csv
  holdout: 0.2
  fields:
    x: {standardize: true}  # Every other column; `origin` becomes one-hot.
    y: {column: mpg, standardize: true}

model:
  - {type: dense, units: 64, activation: relu, repeat: 2}
  - {type: dense, units: 1}

loss: mse  # In standardised units: always guessing the mean would score about 1.
optimizer: {type: adamw, lr: 3e-3, weight_decay: 0.1, schedule: cosine}
train: {epochs: 40, batch_size: 32}
