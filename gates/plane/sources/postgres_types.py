"""A PostgreSQL database's types, collations and locale: what to read each as, and how to make it elsewhere."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from psycopg.sql import Literal

from gates.plane.engines.interface import quoted
from gates.plane.sources.native import Definition, Locale, Trait
from gates.sql.types import parse_type

Rows = Callable[..., list[Any]]

_BUILT_IN = "pg_catalog"
_DEFAULT_COLLATION = 100
_PROVIDERS = {"c": "libc", "i": "icu", "b": "builtin"}
_UNICODE_BY_CODE_POINT = {"c.utf8", "c.utf-8"}
_BY_CODE_POINT = {"c", "posix", "ucs_basic", "pg_c_utf8", *_UNICODE_BY_CODE_POINT}
# Oids below this are built in.
_FIRST_OWN = 16384
# A table's row type is left out: there is one for each table, and its name is the table's.
# A domain's check is run by the engine's loader, so only those that call nothing but pure, built-in code are copied.
_TYPES = f"""
SELECT t.oid::bigint, to_jsonb(t) || jsonb_build_object(
    'schema', n.nspname,
    'element', e.oid,
    'base', format_type(t.typbasetype, t.typtypmod),
    'extension', (SELECT x.extname FROM pg_depend d JOIN pg_extension x ON x.oid = d.refobjid
        WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e'),
    'labels', CASE WHEN t.typtype = 'e' THEN
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END,
    'members', (SELECT jsonb_agg(jsonb_build_array(
            attname, atttypid::bigint, format_type(atttypid, atttypmod), attcollation::bigint) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped),
    'checks', (SELECT jsonb_agg(CASE WHEN k.convalidated AND NOT EXISTS (
            SELECT FROM regexp_matches(k.conbin::text, ':(?:op)?funcid (\\d+)', 'g') AS called(id)
            JOIN pg_proc p ON p.oid = called.id[1]::oid
            WHERE p.provolatile <> 'i' OR (p.oid >= {_FIRST_OWN} AND NOT EXISTS (
                SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'))
        ) THEN pg_get_constraintdef(k.oid) END ORDER BY k.conname)
        FROM pg_constraint k WHERE k.contypid = t.oid AND k.contype = 'c'),
    'range', (SELECT to_jsonb(r) || jsonb_build_object('usual', o.opcdefault AND r.rngcanonical = 0)
        FROM pg_range r JOIN pg_opclass o ON o.oid = r.rngsubopc WHERE r.rngtypid = t.oid))
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_type e ON e.typarray = t.oid
LEFT JOIN pg_class c ON c.oid = coalesce(e.typrelid, t.typrelid)
WHERE coalesce(c.relkind, 'c') = 'c'"""
# The types that their owner has given casts or operators.
_EXTENDED = f"""
SELECT DISTINCT unnest(types)::bigint FROM (
    SELECT 'pg_cast'::regclass, oid, ARRAY[castsource, casttarget] FROM pg_cast UNION ALL
    SELECT 'pg_operator'::regclass, oid, ARRAY[oprleft, oprright] FROM pg_operator
) AS made(class, id, types)
WHERE id >= {_FIRST_OWN}
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype IN ('e', 'i'))"""
# As JSON, because these catalogs' columns differ from one release to the next.
_COLLATIONS = """
SELECT c.oid::bigint, to_jsonb(c) || jsonb_build_object('schema', n.nspname)
FROM pg_collation c JOIN pg_namespace n ON n.oid = c.collnamespace WHERE """
_DATABASE = "SELECT to_jsonb(d) FROM pg_database d WHERE datname = current_database()"
_EXTENSIONS = "SELECT extname, nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace"
_MONEY_IS_SPELLED_AS_IN_C = "SELECT (-1234567.891)::money::text = '-$1,234,567.89'"


@dataclass(frozen=True)
class Reading:
    trait: Trait
    # What a catalog calls it. It is a name, and never lists an enum's labels.
    declared: str
    stand_in: str = "text"
    # A domain's check is missing from `trait`. That matters to a cast, and not to a column.
    lenient: bool = False


class Types:
    """Names are spelled as `rows` spells them, which must be with nothing on the search path."""

    def __init__(self, rows: Rows, path: Iterable[str]) -> None:
        self._rows, self._path = rows, set(path)
        self._types: dict[int, dict[str, Any]] = dict(rows(_TYPES))
        self._collations: dict[int, dict[str, Any]] = dict(rows(f"{_COLLATIONS} c.oid >= {_FIRST_OWN}"))
        self._extensions: dict[str, str] = dict(rows(_EXTENSIONS))
        self._extended = {oid for (oid,) in rows(_EXTENDED) if oid >= _FIRST_OWN}
        self._plain_money: bool = rows(_MONEY_IS_SPELLED_AS_IN_C)[0][0]
        ranges = {oid: row["range"] for oid, row in self._types.items() if row["range"]}
        self._range_of = {int(each.get("rngmultitypid", 0)): oid for oid, each in ranges.items()}
        self.locale = _locale(rows(_DATABASE)[0][0])
        self.nameable = tuple(self._nameable())

    def reading(self, oid: int, spelled: str) -> Reading:
        """`spelled` is the type's name with its size."""
        row = self._types.get(oid)
        if row is None:
            return Reading(Trait("text", (), "row", whole=False), "record")
        if row["element"]:
            return self._array(row, spelled)
        if row["typtype"] == "d":
            return self._domain(oid, row, spelled)
        name, built_in = row["typname"], row["schema"] == _BUILT_IN
        if built_in and parse_type(spelled):
            return Reading(Trait(spelled), spelled, spelled)
        if name.startswith("reg") and built_in:  # its values name things that only the source has
            return Reading(Trait("text", (), name, whole=False), spelled)
        if built_in or row["extension"]:
            is_money = built_in and name == "money"
            trait = Trait(spelled, self._found(row), name, self._plain_money or not is_money)
            bare = spelled if built_in or parse_type(name) else name
            return Reading(self._unless_extended(oid, trait), bare, "numeric" if is_money else "text")
        return Reading(self._unless_extended(oid, self._own(oid, row, spelled)), spelled)

    def collation(self, oid: int, type_oid: int = 0) -> Trait | None:
        """None for the database's, which is also what a column of that type has unless it is told otherwise."""
        usual = int(self._types.get(type_oid, {}).get("typcollation", _DEFAULT_COLLATION))
        if not oid or oid == usual == _DEFAULT_COLLATION:
            return None
        if oid not in self._collations:
            self._collations |= dict(self._rows(f"{_COLLATIONS} c.oid = {oid}"))
        row = self._collations[oid]
        name, locale = quoted(row["schema"], row["collname"]), row.get("colllocale") or row.get("colliculocale")
        options = {"provider": _PROVIDERS.get(row["collprovider"]), "rules": row.get("collicurules")}
        if locale or row["collprovider"] == "i":
            options["locale"] = locale or row["collcollate"]
        else:
            options |= {"lc_collate": row["collcollate"], "lc_ctype": row["collctype"]}
        options["deterministic"] = str(not self.blurs(oid))
        listed = ", ".join(f"{key} = {_literal(value)}" for key, value in options.items() if value)
        made = self._definition("collation", row["schema"], row["collname"], f"create collation {name} ({listed})")
        plain = oid == _DEFAULT_COLLATION or (row["schema"] == _BUILT_IN and row["collname"].lower() in _BY_CODE_POINT)
        return Trait(name, (made,), None if plain else "collation")

    def blurs(self, collation: int) -> bool:
        return not self._collations.get(collation, {}).get("collisdeterministic", True)

    def _nameable(self) -> Iterable[tuple[str, Trait]]:
        for oid, row in self._types.items():
            if oid >= _FIRST_OWN and not row["element"]:
                found = self.reading(oid, quoted(row["schema"], row["typname"]))
                yield row["typname"], replace(found.trait, whole=found.trait.whole and not found.lenient)
        for oid, row in list(self._collations.items()):
            if trait := self.collation(oid):
                yield row["collname"], trait

    def _array(self, row: dict[str, Any], spelled: str) -> Reading:
        element = self.reading(int(row["element"]), spelled.removesuffix("[]"))
        trait = replace(element.trait, sql=f"{element.trait.sql}[]")
        if row["typdelim"] != "," or element.stand_in.endswith("]"):  # it is read whole, as its own text
            return Reading(replace(trait, peculiar=trait.peculiar or "array"), f"{row['schema']}.{row['typname']}")
        return Reading(trait, f"{element.declared}[]", f"{element.stand_in}[]", element.lenient)

    def _domain(self, oid: int, row: dict[str, Any], spelled: str) -> Reading:
        base = self.reading(int(row["typbasetype"]), row["base"])
        checks, collation = row["checks"] or [], self.collation(int(row["typcollation"]), int(row["typbasetype"]))
        words = [_column(base.trait, collation), "not null" * row["typnotnull"], *filter(None, checks)]
        made = self._made(row, "domain", " ".join(words))
        needs = (*_needs(base.trait, collation), *self._found(row)[:-1], made)
        trait = self._unless_extended(oid, replace(base.trait, sql=spelled, needs=needs))
        return replace(base, trait=trait, lenient=base.lenient or not all(checks))

    def _own(self, oid: int, row: dict[str, Any], spelled: str) -> Trait:
        parts: list[Trait | None] = []
        if row["typtype"] == "m":
            single = self._types[self._range_of[oid]]
            trait = self.reading(self._range_of[oid], quoted(single["schema"], single["typname"])).trait
            return replace(trait, sql=spelled, peculiar="multirange")
        if row["typtype"] == "e":
            word, body = "enum", f"enum ({', '.join(map(_literal, row['labels']))})"
        elif row["typtype"] == "c":
            members = []
            for name, member_oid, member, collation_oid in row["members"] or ():
                kind, collation = self.reading(member_oid, member).trait, self.collation(collation_oid, member_oid)
                members.append(f"{quoted(name)} {_column(kind, collation)}")
                parts += [kind, collation]
            word, body = "composite", f"({', '.join(members)})"
        elif row["typtype"] == "r" and row["range"]["usual"]:
            word, body = "range", self._range(row["range"], parts)
        else:  # it is written in C
            return Trait(spelled, self._found(row), "base type")
        made = self._made(row, "type", body)
        return Trait(spelled, (*_needs(*parts), made), word, all(part.whole for part in parts if part))

    def _range(self, described: dict[str, Any], parts: list[Trait | None]) -> str:
        def name(key: str) -> str:
            row = self._types.get(int(described.get(key, 0)))
            return quoted(row["schema"], row["typname"]) if row else ""

        subtype = self.reading(int(described["rngsubtype"]), name("rngsubtype")).trait
        collation = self.collation(int(described["rngcollation"]))
        parts += [subtype, collation]
        options = {
            "subtype": subtype.sql,
            "collation": collation and collation.sql,
            "multirange_type_name": name("rngmultitypid"),
        }
        return f"range ({', '.join(f'{key} = {value}' for key, value in options.items() if value)})"

    def _made(self, row: dict[str, Any], word: str, body: str) -> Definition:
        schema, name = row["schema"], row["typname"]
        return self._definition("type", schema, name, f"create {word} {quoted(schema, name)} as {body}")

    def _found(self, row: dict[str, Any]) -> tuple[Definition, ...]:
        own = self._definition("type", row["schema"], row["typname"], "")
        if not (extension := row["extension"]):
            return (own,)
        schema = self._extensions[extension]
        sql = f"create extension {quoted(extension)} with schema {quoted(schema)}"
        return self._definition("extension", schema, extension, sql), own

    def _definition(self, kind: Any, schema: str, name: str, sql: str) -> Definition:
        built_in = schema == _BUILT_IN and kind != "extension"
        return Definition(kind, schema, name, "" if built_in else sql, schema in self._path)

    def _unless_extended(self, oid: int, trait: Trait) -> Trait:
        return replace(trait, whole=False) if oid in self._extended else trait


def _locale(database: dict[str, Any]) -> Locale | None:
    provider, collate, ctype = database.get("datlocprovider", "c"), database["datcollate"], database["datctype"]
    if provider != "c":
        name = database.get("datlocale") or database.get("daticulocale")
        return Locale(collate, ctype, _PROVIDERS.get(provider, provider), name, database.get("daticurules"))
    plain = collate.lower() in _BY_CODE_POINT and ctype.lower() in _UNICODE_BY_CODE_POINT
    return None if plain else Locale(collate, ctype)


def _column(kind: Trait, collation: Trait | None) -> str:
    return f"{kind.sql} collate {collation.sql}" if collation else kind.sql


def _needs(*traits: Trait | None) -> tuple[Definition, ...]:
    return tuple(dict.fromkeys(need for trait in traits if trait for need in trait.needs))


def _literal(text: str) -> str:
    return Literal(text).as_string()
