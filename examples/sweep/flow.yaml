# Tries each window of a moving average on each signal, and keeps the forecasts of the best.
parameters:
  signals: signals # files with a number on each line
  output:

inputs:
  signals:
    files: ${signals}
    fields: {signal: file}
  windows:
    fields: {width: integer}
    rows: [1, 2, 4, 8]

activities:
  trials:
    mr-query: SELECT signal, width FROM signals, windows
    from: [signals, windows]
  forecasts:
    map: ./smooth
    from: trials
    adds: {error: float, forecast: file}
  best:
    sr-query: SELECT signal, width, min(error) AS error, forecast FROM forecasts GROUP BY signal
    from: forecasts
    by: signal
    fields: {signal: file, width: integer, error: float, forecast: file}

outputs:
  best: ${output}
