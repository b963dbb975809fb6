"""An entry of a YAML file, and the SQL file that it points at."""

from dataclasses import dataclass, replace
from functools import lru_cache

from gates.errors import PlainError
from gates.project.statement import Statement, line_at
from gates.project.text import decode
from gates.project.tree import MAX_FILE_BYTES, Tree
from gates.project.yaml_file import KeyPath, YamlError, YamlFile
from gates.report.finding import Finding

UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Place:
    """An entry of a YAML file."""

    document: YamlFile
    path: KeyPath = ()

    @property
    def line(self) -> int:
        return line_at(self.document.text, self.document.node(self.path).start)

    def below(self, *steps: str | int) -> "Place":
        return replace(self, path=(*self.path, *steps))

    def finding(self, key: str, message: str, instead: str | None = None, model: str | None = None) -> Finding:
        return self.document.finding((*self.path, key), message, instead, rule=UNREADABLE, model=model)


def read_sql(tree: Tree, path: str, folder: str, at: Place, owner: str) -> Statement:
    """The file that the `sql` of an entry names. Raises `YamlError`."""
    real = tree.resolve(path)
    if real is None or not real.startswith(folder + "/"):
        problem, instead = f"leads outside {folder}/", "Keep the SQL file in or below that folder."
    elif (content := tree.files.get(real)) is None:
        problem, instead = "points at no file", f"Commit {real}, or correct the path."
    else:
        try:
            return _statement(real, content)
        except PlainError as error:
            raise YamlError(Finding(real, 1, 1, UNREADABLE, real, str(error))) from None
    raise YamlError(at.finding("sql", f"The `sql` of {owner} {problem}.", instead))


@lru_cache(maxsize=32_768)
def _statement(file: str, content: bytes) -> Statement:
    return Statement(decode(content, MAX_FILE_BYTES), file)
