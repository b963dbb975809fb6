"""The second proof, for queries whose terms differ: it moves filters, joins and groupings.

`reading` turns a query into a `plan`, `normal` applies the `rules` until none fits, and `matching` pairs the rows of
two plans. Conditions are compared by the `solver`, which knows the `theory` of order, equality and NULL. `failures`
then withholds a proof where the new query may fail and the old one did not.
"""
