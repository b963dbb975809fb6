tables:
  - name: hr.salaries
    description: Only admins have a grant on this schema.
    columns:
      employee_id: integer
      team: text
      monthly_salary: {type: "decimal(10,2)", meta: {pii: true}}
