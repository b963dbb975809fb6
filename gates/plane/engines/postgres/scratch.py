"""A database and an unprivileged login for one run, and the sweep of those whose run is gone."""

import secrets
import time
from contextlib import suppress

import psycopg
from psycopg import errors
from psycopg.sql import Literal

from gates.plane.engines.interface import Opening, quoted
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Locale
from gates.sandbox import farewell

Connection = psycopg.Connection[tuple[str, ...]]

CONNECT_SECONDS = 10
_WAIT_FOR_NAME_SECONDS = 600
_MARK = "^redline_run_[0-9a-f]{16}$"
# Order by code point, and case by Unicode, as DuckDB does. Not every server has the first.
_CHARACTER_LOCALES = ("C.UTF-8", "en_US.UTF-8", "C")
_NO_SUCH_LOCALE = (
    errors.WrongObjectType,
    errors.InvalidParameterValue,
    errors.InvalidObjectDefinition,
    errors.FeatureNotSupported,
    errors.SyntaxError,
)
# What makes text of values the same on every server.
_SPELLING = (
    "set timezone = 'UTC'; set datestyle = 'ISO, MDY'; set intervalstyle = postgres; set bytea_output = hex; "
    "set extra_float_digits = 3; set standard_conforming_strings = on; set client_min_messages = error; set jit = off;"
    "set lc_monetary = 'C'; set statement_timeout = 0; set idle_in_transaction_session_timeout = 0"
)
# Errors quote row values. Only a superuser may set these.
_QUIET = ("log_min_messages = panic", "log_min_error_statement = panic")
_REVOKE = """
do $$ declare name regprocedure; begin
    for name in select oid from pg_proc where proname ~ 'advisory' or proname in (
        'set_config', 'pg_terminate_backend', 'pg_cancel_backend', 'pg_logical_emit_message', 'pg_notify',
        'lo_creat', 'lo_create', 'lo_from_bytea', 'pg_stat_get_activity', 'pg_stat_get_backend_idset'
    ) loop execute format('revoke execute on function %s from public', name); end loop;
end $$
"""
_GRANT = """
do $$ declare name text; begin
    for name in select nspname from pg_namespace
        where nspname !~ '^pg_|^information_schema$' and pg_has_role(nspowner, 'usage')
    loop
        execute format('grant usage on schema %I to {role}', name);
        execute format('grant select on all tables in schema %I to {role}', name);
    end loop;
end $$
"""


class Scratch:
    """`loader` owns the tables. `reader` runs the author's SQL: a login of its own, since a query can undo SET ROLE."""

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        # Its open connection under this name is what tells a sweep that the run lives.
        self.role = self._database = f"redline_run_{secrets.token_hex(8)}"
        self._connections: list[Connection] = []
        self.lacks_locale = False
        try:
            self._admin = self._connect()
        except psycopg.Error:
            raise Failure(ErrorClass.ENGINE_DOWN, "Its server cannot be reached, or refuses the sign-in.") from None
        farewell.STEPS.append(self._remove_own)
        try:
            self._prepare()
        except BaseException as error:
            self.close()
            if isinstance(error, errors.InsufficientPrivilege):
                raise Failure(ErrorClass.ENGINE_DOWN, "Its login needs CREATEDB and CREATEROLE.") from None
            if isinstance(error, psycopg.Error):
                raise Failure(ErrorClass.ENGINE_DOWN, "A scratch database could not be made and entered.") from None
            raise

    def close(self) -> None:
        for connection in self._connections[1:]:
            connection.close()
        self._remove_own()
        with suppress(ValueError):
            farewell.STEPS.remove(self._remove_own)
        self._admin.close()

    def _remove_own(self) -> None:
        """For any thread. It ends a query that is running there."""
        with suppress(psycopg.Error):
            self._remove(self.role)

    def _prepare(self) -> None:
        admin, bounds = self._admin, self._opening.bounds
        superuser = admin.info.parameter_status("is_superuser") == "on"
        self._sweep()
        password = secrets.token_hex(16)
        sealed = Literal(admin.pgconn.encrypt_password(password.encode(), self.role.encode()).decode()).as_string()
        admin.execute(f"create role {self.role} login password {sealed} connection limit 1")
        if superuser:
            for setting in (*_QUIET, f"temp_file_limit = {bounds.memory_bytes // 1024}"):
                admin.execute(f"alter role {self.role} set {setting}")
        else:
            admin.execute(f"grant {self.role} to current_user")  # or it may not end the role's queries
        self._create_database()
        self.loader = self._connect(dbname=self._database)
        self.loader.execute(
            ";".join((_SPELLING, *([*(f"set {each}" for each in _QUIET), _REVOKE] if superuser else [])))
        )
        if self._opening.setup.strip():
            self._set_up()
        self.reader = self._connect(dbname=self._database, user=self.role, password=password)
        self.reader.execute(
            f"{_SPELLING}; set statement_timeout = {max(1, round(bounds.seconds * 1000))}; set work_mem = '32MB'; "
            "set cursor_tuple_fraction = 1; set default_transaction_read_only = on"
        )

    def _create_database(self) -> None:
        admin, name = self._admin, self.role
        provider = "locale_provider libc" if admin.info.server_version >= 150000 else ""
        wanted = self._opening.locale
        self.lacks_locale = wanted is not None and not self._create_with(wanted)
        for locale in _CHARACTER_LOCALES if wanted is None or self.lacks_locale else ():
            with suppress(errors.WrongObjectType):  # no such locale
                admin.execute(
                    f"create database {name} template template0 encoding 'UTF8' {provider} "
                    f"lc_collate 'C' lc_ctype '{locale}'"
                )
                break
        admin.execute(
            f"comment on database {name} is '{name}'; revoke all on database {name} from public; "
            f"grant connect on database {name} to {name}"
        )
        if self._opening.database:
            self._take_name(self._opening.database)

    def _create_with(self, locale: Locale) -> bool:
        options = {"lc_collate": locale.collate, "lc_ctype": locale.ctype, "icu_rules": locale.rules}
        if locale.provider != "libc" or self._admin.info.server_version >= 150000:
            options["locale_provider"] = locale.provider
        if locale.provider != "libc":
            options["icu_locale" if locale.provider == "icu" else "builtin_locale"] = locale.name
        # Beside another provider, libc's locale decides next to nothing, so it is not worth failing for.
        spares = _CHARACTER_LOCALES if locale.provider != "libc" else ()
        for tried in (options, *(options | {"lc_collate": "C", "lc_ctype": spare} for spare in spares)):
            listed = " ".join(f"{key} {Literal(value).as_string()}" for key, value in tried.items() if value)
            with suppress(*_NO_SUCH_LOCALE):
                self._admin.execute(f"create database {self.role} template template0 encoding 'UTF8' {listed}")
                return True
        return False

    def _take_name(self, name: str) -> None:
        """A three-part name resolves only in a database of that name, so runs that want the same one take turns."""
        deadline = time.monotonic() + _WAIT_FOR_NAME_SECONDS
        while time.monotonic() < deadline:
            with suppress(errors.DuplicateDatabase, errors.UniqueViolation):
                self._admin.execute(f"alter database {self.role} rename to {quoted(name)}")
                self._database = name
                return
            foreign = "select 1 from pg_database where datname = %s and coalesce(shobj_description(oid, %s), '') !~ %s"
            if self._admin.execute(foreign, [name, "pg_database", _MARK]).fetchone():
                break
            time.sleep(0.1)
            self._sweep()
        raise Failure(
            ErrorClass.ENGINE_DOWN,
            "Three-part names need a scratch database with the project's database name, and the server already has "
            "one of that name. Use `managed: true`, or another server.",
        )

    def _set_up(self) -> None:
        try:
            self.loader.execute("set check_function_bodies = off")
            self.loader.execute(self._opening.setup.encode())
        except psycopg.Error:
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `setup` file does not run.") from None
        self.loader.execute(_GRANT.format(role=self.role))

    def _sweep(self) -> None:
        # Roles first: a run connects before it makes its role, so one that is missing from the second list is gone.
        roles = self._admin.execute("select rolname from pg_roles where rolname ~ %s", [_MARK]).fetchall()
        living = self._admin.execute(
            "select application_name from pg_stat_activity where usename::text is distinct from application_name"
        ).fetchall()
        for (role,) in set(roles) - set(living):
            with suppress(psycopg.Error):  # another sweep's, or another login's
                self._remove(role)

    def _remove(self, role: str) -> None:
        marked = "select datname from pg_database where datname = %s or shobj_description(oid, 'pg_database') = %s"
        for (database,) in self._admin.execute(marked, [role, role]).fetchall():
            self._admin.execute(f"drop database if exists {quoted(database)} with (force)")
        self._admin.execute(f"drop role if exists {role}")

    def _connect(self, **overrides: str) -> Connection:
        connection: Connection = psycopg.connect(
            psycopg.conninfo.make_conninfo(self._opening.address, **overrides),
            autocommit=True,
            prepare_threshold=None,
            application_name=self.role,
            client_encoding="UTF8",
            connect_timeout=CONNECT_SECONDS,
        )
        self._connections.append(connection)
        return connection
