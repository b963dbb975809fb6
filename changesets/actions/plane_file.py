"""The plane file that an admin names for an environment."""

from pathlib import Path

from changesets.errors import Invalid
from changesets.storage.text import checked_line
from gates.project.yaml_file import MAX_YAML_BYTES, YamlError, load_yaml


def checked_plane_file(plane_file: str) -> str:
    """Its absolute path, or nothing for none. Its `${VARIABLES}` are not looked up: only the workers need have them."""
    from gates.plane.config import PlaneFile

    if not plane_file.strip():
        return ""
    path = Path(checked_line(plane_file, "plane_file", 1000)).absolute()
    try:
        if not path.is_file():
            raise Invalid("There is no plane file at that path on the server.", "plane_file")
        with path.open("rb") as file:
            plane, _ = load_yaml(path.name, file.read(MAX_YAML_BYTES + 1), PlaneFile)
    except OSError as error:
        raise Invalid(f"The server cannot read a plane file at that path: {error.strerror}.", "plane_file") from None
    except YamlError as error:
        raise Invalid(f"That is not a usable plane file. {error}", "plane_file") from None
    if not {"engines", "sources"} & plane.model_fields_set:
        raise Invalid("That is not a plane file: it has neither `engines` nor `sources`.", "plane_file")
    return str(path)
