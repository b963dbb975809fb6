assets:
  - name: marts.customer_value
    sql: customer_value.sql
    description: What each customer has ordered so far.
    key: [customer_id]
  - name: marts.newsletter_audience
    sql: newsletter_audience.sql
    description: Subscribers, for the weekly mailing.
    key: [email]
