# Forecasts all seven columns of ETTh1 four days ahead, from the three weeks before. One linear map
# serves every column. The loss is the mean squared error in standardised units.
# ETTh1.csv is from github.com/zhouhaoyi/ETDataset.
vars: {lookback: 512, horizon: 96}
data:
  path: ../data/ETTh1.csv
  # The usual splits: 12, 4 and 4 months of hours.
  series: {lookback: lookback, horizon: horizon, splits: [8640, 2880, 2880]}
  fields:
    x: {shape: [lookback, 7], standardize: true}
    y: {shape: [horizon, 7], standardize: true, columns: "*"}
model:
  - {type: expr, name: level, value: "mean(x, axis=0)"}
  - {type: expr, value: transpose(x - level)}
  - {type: dense, units: horizon, init: zeros}
  - {type: expr, value: transpose(input) + level}
loss: mse
optimizer: {type: adam, lr: 1e-3, schedule: cosine}
train: {epochs: 10, batch_size: 64}
