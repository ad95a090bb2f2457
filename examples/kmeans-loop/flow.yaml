# Finds k clusters of points by Lloyd's method, starting from the first k different points.
parameters:
  points: points.csv # with the columns x and y
  k: 3
  output: "-"

inputs:
  points:
    path: ${points}
    fields: {x: float, y: float}

activities:
  start:
    sr-query: SELECT min(rowid) AS cluster, x, y FROM points GROUP BY x, y ORDER BY 1 LIMIT :k
    from: points
    fields: {cluster: integer, x: float, y: float}
  centres:
    from: start
    loop:
      limit: 100
      until: means.centres.moved == 0
      next: means
      activities:
        assigned:
          map: ./nearest
          from: points
          with: centres
          adds: {cluster: integer}
        means:
          reduce: ./centre
          from: assigned
          by: cluster
          with: centres
          adds: {x: float, y: float}

outputs:
  centres: ${output}
