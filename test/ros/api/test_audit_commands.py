"""The commands that fetch a proof from a running node."""

import subprocess


def worldbrain(*words):
    done = subprocess.run(
        ["worldbrain", *map(str, words)], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr


def test_the_operator_can_check_the_audit_that_an_agent_was_given(rig):
    rig.start("worldbrain_node")
    digest = rig.probe.call("audit", caller="agent:a", goal="C", hard=["B"])["digest"]
    rig.probe.call("set_closures", places=["A"])  # so that asking again would give another
    node = ("--ros", "--namespace", rig.namespace)
    bundle, page = rig.folder / "bundle.json", rig.folder / "page.html"

    worldbrain("audit", "--digest", digest, "--out", bundle, *node)
    worldbrain("verify", bundle, "--digest", digest)
    assert '"path":["CHARGE","A","C"]' in bundle.read_text()

    worldbrain("report", "--goal", "C", "--out", page, *node)
    assert "inside a keep-out" in page.read_text() and "image/png" in page.read_text()
