"""No file that a person can save ends `rl check --watch`, and the save that mends it is seen."""

from tests.cli.test_check import edit
from tests.cli.test_check import project as project
from tests.support.processes import RL, Background, wait_for


def test_it_outlives_each_bad_file(project, tmp_path_factory):
    plane, policy = project / "plane.yml", tmp_path_factory.mktemp("elsewhere") / "rules"
    plane.write_text("engnes: {}\n")
    policy.write_text("version: 1\nrules: []\n")
    edit(project, "select id, amount from raw.orders where is_gift")
    settings = (project / "redline.yml").read_text()
    command = ["sh", "-c", 'cd "$0" && exec "$@" 2>&1', project, *RL, "check", "--watch", "--policy", policy]
    with Background(command) as watching:

        def says(text, after):
            before = len(watching.stdout)
            after()

            def said():
                assert watching.process.poll() is None, watching.stdout
                return text in watching.stdout[before:].rpartition("Watching")[0]

            wait_for(said, lambda: f"{text!r} in {watching.stdout[before:]}")

        watching.wait_for_output("Unknown key `engnes`")
        watching.wait_for_output("Watching")
        says("the plane has no engine", lambda: plane.write_text("engines: {}\n"))
        says("plane.yml:", lambda: plane.write_text("engines: [\n"))
        says("plane.yml:", lambda: edit(project, "select id, amount from raw.orders where not is_gift"))
        says("Catalog", plane.unlink)
        says("the plane has no engine", lambda: plane.write_text("engines:\n"))
        says("Unknown key `rulez`", lambda: policy.write_text("version: 1\nrulez: []\n"))
        says("is no longer there", policy.unlink)
        says("Catalog", lambda: policy.write_text("version: 1\nrules: []\n"))
        says("redline.yml:1:", lambda: (project / "redline.yml").write_bytes(b"\xff\x00"))
        says("the plane has no engine", lambda: (project / "redline.yml").write_text(settings))
        says("raw.orders", lambda: (project / "catalog").rename(policy.with_name("catalog")))
