"""What is peculiar to SQL that dbt compiled."""

from gates.impact.assess import assess
from gates.project.items import items_between
from gates.project.model import Model, Project, Settings, Table
from gates.project.proposal import Proposal
from gates.project.statement import Statement
from tests.support.impact import change_to, reached


def project(models, schema="prod"):
    built = {
        name: Model(
            name,
            () if name == "inlined" else ("db", schema, name),
            Statement(sql.replace("SCHEMA", schema), f"{name}.sql", compiled=True),
        )
        for name, sql in models.items()
    }
    return Project(Settings("snowflake"), {"raw.t": Table("raw.t", ("db", "raw", "t"), None)}, built)


def impact_of(base, head):
    return assess(Proposal(base, head, items_between(base, head), (), (head.settings,))).impact


def test_an_ephemeral_model_reaches_those_that_it_is_copied_into():
    def version(sql):
        return project(
            {"inlined": sql, "m": f"with __dbt__cte__inlined as ({sql}) select a, b from __dbt__cte__inlined"}
        )

    impact = impact_of(version("select a, b from db.raw.t"), version("select -a as a, b from db.raw.t"))
    assert reached(change_to(impact, "a", "inlined")) == {"m.a": "direct_passthrough"}


def test_unknown_columns_are_traced_by_name():
    readers = {"all": "select * from db.prod.stg", "m": "select a, b + 1 as c from db.prod.all"}
    base, head = (project(readers | {"stg": f"select *, {b} as b from db.raw.t"}) for b in (1, 2))
    assert set(reached(change_to(impact_of(base, head), "b"))) == {"all.b", "m.c"}


def test_an_incremental_model_may_read_itself():
    sql = "select {} as a from db.raw.t where b > (select max(a) from db.prod.m)"
    impact = impact_of(project({"m": sql.format(1)}), project({"m": sql.format(2)}))
    assert impact.changes and not impact.breaks and not impact.unresolved


def test_a_table_that_dbt_was_not_told_of_is_unknown_and_no_break():
    impact = impact_of(project({"m": "select a from db.raw.t"}), project({"m": "select a from db.other.t"}))
    assert ([each.name for each in impact.unresolved], impact.breaks) == (["m"], ())


def test_reordered_columns_are_noticed_across_targets():
    reader = {"m": "select * from db.SCHEMA.two union all select 1, 2"}
    base = project(reader | {"two": "select a, b from db.raw.t"})
    head = project(reader | {"two": "select b, a from db.raw.t"}, "dev")
    assert change_to(impact_of(base, head), "a", "m").breaking
