select team, sum(monthly_salary) as payroll
from hr.salaries
group by team
