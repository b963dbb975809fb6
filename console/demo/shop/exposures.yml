exposures:
  - name: Board revenue report
    type: dashboard
    depends_on: [marts.daily_revenue, marts.refund_rates]
    owner: finance
    meta: {audience: exec}
  - name: Weekly mailing
    type: application
    depends_on: [marts.newsletter_audience]
    owner: marketing
