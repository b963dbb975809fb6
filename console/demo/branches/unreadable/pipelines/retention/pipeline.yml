assets:
  - name: marts.monthly_cohorts
    sql: monthly_cohorts.sql
    description: Customers who came back, by the month of their first order.
