name: marts.payroll_by_team
sql: payroll_by_team.sql
description: Monthly payroll of each team.
