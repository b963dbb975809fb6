"""A fault at each stage of a run whose model fails. It then fails all the same, or could not run."""

import os

import pytest

from gates.judging import chain
from gates.plane.job import PlaneOutcome
from gates.plane.plane import Plane
from gates.plane.sources.extract import OutOfTime
from gates.plane.sources.files import FileSource
from gates.project.proposal import Request
from gates.report.gate import GateResult, State
from tests.support import sabotage
from tests.support.postgres import own_cluster
from tests.support.projects import shop_tree, write_files
from tests.support.sampling import write_parquet

ROWS, BAD = 6000, 3001
CATALOG = {"tables": [{"name": "raw.t", "columns": {"id": "bigint", "code": "text"}}]}
# Both pass on a plain sample.
FAILS = "select id from raw.t where cast(code as integer) > 10"
DIFFERS = "select id / 2 as half from raw.t where code = 'bad'"
FAULTS = [sabotage.kill, sabotage.time_out, sabotage.exception, sabotage.short_read]
STEPS = ["_examine", "apply_types", "guide", "take", "load", "run"]


def write_table(path, bad=BAD):
    query = f"select i as id, if(i = {bad}, 'bad', (i % 2 * 2)::text) as code from range({ROWS}) r(i)"
    write_parquet(path.with_name(".next"), query)
    path.with_name(".next").replace(path)


def open_plane(folder, *engines, **sample):
    sources = {"raw": {"files": "data"}}
    keys = {"engines": {engine: {} for engine in engines}, "sources": sources, "sample": {"rows": 100, **sample}}
    write_files(folder, {"plane.yml": keys | {"whole": {"rows": 0}}})
    return Plane(folder / "plane.yml")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(autouse=True)
def data(folder):
    """A new version for each test, so that no stage is answered from a cache."""
    (folder / "data/t.csv").unlink(missing_ok=True)
    write_table(folder / "data/t.parquet")
    return folder / "data/t.parquet"


@pytest.fixture(scope="module")
def plane(folder):
    with open_plane(folder, "duckdb") as opened:
        yield opened


@pytest.fixture(scope="module")
def both(folder):
    own_cluster()
    with open_plane(folder, "duckdb", "postgres") as opened:
        yield opened


def request_for(sql):
    files = {"catalog/raw.yml": CATALOG}
    return Request(shop_tree({"m": sql}, files), shop_tree({}, files))


def judge(plane, sql=FAILS):
    """The state of the first gate that did not pass."""
    report = chain.judge(request_for(sql), plane)
    assert (report.verdict.submit.allowed, report.verdict.exit_code) == (False, 1)
    return next(gate for gate in report.gates if gate.state != State.PASSED)


def test_the_models_fail_only_for_rows_that_the_search_finds(folder, plane, both):
    assert (judge(plane).gate, judge(both, DIFFERS).gate) == ("dry_run", "differential")
    assert judge(plane).state == judge(both, DIFFERS).state == State.FAILED
    with open_plane(folder, "duckdb", work=0) as plain:
        assert chain.judge(request_for(FAILS), plain).gates[2].state == State.PASSED


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("step", STEPS)
def test_one_fault_in_a_sandbox(plane, monkeypatch, step, fault):
    calls = sabotage.intercept(monkeypatch, step, lambda n: n == 1 and fault)
    state = judge(plane).state
    assert calls
    tried_again = fault in (sabotage.kill, sabotage.short_read) and step != "_examine"
    assert state == (State.FAILED if tried_again else State.COULD_NOT_RUN)


@pytest.mark.parametrize("step", ["guide", "take", "run"])
def test_a_sandbox_that_is_killed_every_time(plane, monkeypatch, step):
    calls = sabotage.intercept(monkeypatch, step, lambda n: sabotage.kill)
    result = judge(plane)
    assert (result.state, len(calls) > 1) == (State.COULD_NOT_RUN, True)
    assert ("`sample.work`" in result.sentence) == (step == "guide")


@pytest.mark.parametrize("fault", [sabotage.kill, sabotage.time_out])
def test_an_engine_that_does_not_open(folder, monkeypatch, fault):
    sabotage.intercept(monkeypatch, "open_engine", lambda n: fault)
    with open_plane(folder, "duckdb", rows=ROWS) as plane:
        assert judge(plane).state == State.COULD_NOT_RUN


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_comparison(both, monkeypatch, fault):
    monkeypatch.setattr("gates.plane.compare.comparer.IN_PROCESS_BYTES", -1)
    sabotage.intercept(monkeypatch, "compare", lambda n: fault)
    result = judge(both, DIFFERS)
    assert (result.gate, result.state) == ("differential", State.COULD_NOT_RUN)


def test_a_kill_in_the_search_for_causes_clears_nothing(both, monkeypatch):
    calls = sabotage.intercept(monkeypatch, "search_in_sandbox", lambda n: sabotage.kill)
    assert (judge(both, DIFFERS).state, len(calls)) == (State.FAILED, 1)


@pytest.mark.parametrize("error", [RuntimeError, OSError, MemoryError, OutOfTime])
@pytest.mark.parametrize(
    "place",
    [
        "gates.plane.sources.files.FileSource.tables",
        "gates.plane.sources.files.FileSource.extract",
        "gates.plane.run.inputs.StepInputs.inputs",
        "gates.plane.run.before_after.BeforeAfterCounter.offer",
        "gates.plane.run.models.dry_run",
    ],
)
def test_an_exception_in_the_planes_own_process(plane, monkeypatch, place, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(place, fail)
    assert judge(plane).state == State.COULD_NOT_RUN


def test_an_answer_that_is_missing_or_cut_short():
    report = chain.examine(request_for(DIFFERS)).report
    half = PlaneOutcome(GateResult(report.gates[2].gate, State.PASSED, "It ran."))
    for concluded in (report, chain.conclude(report, []), chain.conclude(report, [half]), chain.plane_lost(report)):
        assert not concluded.verdict.submit.allowed


@pytest.mark.parametrize("step", ["apply_types", "guide", "take"])
class TestAFileThatChangesInMidRun:
    def test_replaced_once_it_is_read_again(self, plane, data, monkeypatch, step):
        sabotage.intercept(monkeypatch, step, lambda n: write_table(data, BAD + 1000) if n == 1 else None)
        assert judge(plane).state == State.FAILED

    def test_replaced_every_time_it_could_not_run(self, plane, data, monkeypatch, step):
        sabotage.intercept(monkeypatch, step, lambda n: write_table(data, BAD + 2 * n))
        result = judge(plane)
        assert result.state == State.COULD_NOT_RUN
        assert "raw.t kept changing" in result.findings[0].message

    def test_cut_short(self, plane, data, monkeypatch, step):
        sabotage.intercept(monkeypatch, step, lambda n: os.truncate(data, 500))
        assert judge(plane).state == State.COULD_NOT_RUN

    def test_removed(self, plane, data, monkeypatch, step):
        sabotage.intercept(monkeypatch, step, lambda n: data.unlink(missing_ok=True))
        assert judge(plane).state == State.COULD_NOT_RUN


def test_a_csv_file_that_is_read_while_half_written(plane, data, monkeypatch):
    data.unlink()
    file, extract = data.with_suffix(".csv"), FileSource.extract
    file.write_text("id,code\n1,1\n")

    def finish_writing(*arguments):
        extracted = extract(*arguments)
        if "bad" not in file.read_text():
            file.write_text("id,code\n1,1\n2,bad\n")
        return extracted

    monkeypatch.setattr(FileSource, "extract", finish_writing)
    assert judge(plane).state == State.FAILED
