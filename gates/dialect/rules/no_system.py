import re
from collections.abc import Iterator

from gates.dialect.rule import Place, Refusal, Rule, Subject
from gates.profiles import Profile, profiles

_SCHEMAS = frozenset({"information_schema", "pg_catalog", "pg_toast", "pg_temp", "performance_schema"})
_DATABASES = frozenset(name for profile in profiles().values() for name in profile.system_databases)
# Those that the engines find without a schema. A project's own `pg_payments` is not among them.
_TABLE = re.compile(
    r"(duckdb|sqlite|pragma)_\w+|pg_(aggregate|am|amop|amproc|attrdef|attribute|auth|authid|available|backend|cast"
    r"|class|collation|config|constraint|conversion|cursors|database|db|default|depend|description|enum|event"
    r"|extension|file|foreign|group|hba|ident|index|indexes|inherits|init|language|largeobject|locks|matviews"
    r"|namespace|opclass|operator|opfamily|parameter|partitioned|policies|policy|prepared|proc|publication|range"
    r"|replication|rewrite|roles|rules|seclabels?|sequences?|settings|shadow|shdepend|shdescription|shmem|shseclabel"
    r"|stat|statio|statistic|stats|subscription|table|tables|tablespace|timezone|transform|trigger|ts|type|user|views"
    r"|wait|aios)(_\w+)?"
)
_FUNCTION = re.compile(
    r"pg_(?!typeof$|size_pretty$)\w+|(duckdb|pragma|txid|binary_upgrade|python)_\w+|system\$\w+|has_\w+_privilege"
    r"|current_setting|set_config|getenv|getvariable|current_query|current_schemas|in_search_path|which_secret"
    r"|query|query_table|json_(execute_serialized_sql|serialize_plan)|(query|table|cursor|schema|database)_to_xml\w*"
    r"|ts_stat|ts_rewrite|to_reg(class|collation|namespace|oper|operator|proc|procedure|role|type)|reg(class|type)"
    r"|(col|obj|shobj)_description|format_type|inet_(client|server)_(addr|port)|get_block_size|get_ddl|result_scan"
    r"|nextval|currval|lastval|setval|setseed|sleep|sleep_ms|write_log|(force_)?checkpoint|summary|stats"
    r"|(en|dis)able_(logging|profiling)|truncate_duckdb_logs|\w+_external_resource(_type)?|\w+_grammar_extension"
    r"|secret|try_secret|java_method|reflect"
)


def check(subject: Subject) -> Iterator[Refusal]:
    outline = subject.outline
    for table in outline.tables:
        if _is_system_table(table.parts, subject.profile):
            instead = "Read only sources and models. If you need this information, load it into a source table."
            yield Refusal(table, "This is one of the engine's own catalogs.", instead)
    places: list[Place] = [
        *(call for call in outline.calls if reaches_system(call.bare_name)),
        *(member for member in subject.members_called if reaches_system(member.name)),
    ]
    for place in places:
        instead = "Remove it. If you need a setting, write its value, or keep it in a source table."
        yield Refusal(place, "This reaches the engine's settings, catalogs or state.", instead)


def reaches_system(function: str) -> bool:
    return bool(_FUNCTION.fullmatch(function))


def _is_system_table(parts: tuple[str, ...], profile: Profile) -> bool:
    *path, name = parts
    if _SCHEMAS.intersection(path) or (len(path) == 2 and path[0] in _DATABASES):
        return True
    if not path and name.startswith(profile.system_table_prefixes):
        return True
    return name == "__tables__" or (set(path) <= {"main", "temp", "memory"} and bool(_TABLE.fullmatch(name)))


RULE = Rule(
    name="no-system",
    summary="A model reads no settings or system catalogs, runs no SQL from a string, and does nothing to the "
    "server. No declaration in `redline.yml` changes that.",
    bad="select table_name from information_schema.tables",
    good="select s as table_name from t",
    check=check,
)
