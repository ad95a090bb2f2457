# Totals each country's orders. The join runs once for each partition of the customers,
# and a second query adds up what the partitions give.
parameters:
  customers: customers.csv
  orders: orders.csv
  least: 0 # cents in an order that counts
  output: "-"

inputs:
  customers:
    path: ${customers}
    fields: {customer: integer, country: string}
  orders:
    path: ${orders}
    fields: {customer: integer, cents: integer}

activities:
  shares:
    mr-query: |
      SELECT country, count(*) AS orders, sum(cents) AS cents
      FROM orders JOIN customers USING (customer)
      WHERE cents >= :least GROUP BY country
    from: [orders, customers]
    by: customer
    fields: {country: string, orders: integer, cents: integer}
  totals:
    sr-query: SELECT country, sum(orders), sum(cents) FROM shares GROUP BY country ORDER BY 3 DESC, 1
    from: shares
    fields: {country: string, orders: integer, cents: integer}

outputs:
  totals: ${output}
