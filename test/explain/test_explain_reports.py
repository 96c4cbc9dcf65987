"""The tool show_map, and `worldbrain report`."""

import base64
import io
import json
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from PIL import Image

from worldbrain_ros import Brain, BrainError
from worldbrain_ros.sim.simulation import Simulation

SECTIONS = ["Summary", "Details", "Evidence", "Constraints", "Unknown", "Charge", "Timeline"]
NAMES = ["充电站", "<script>alert(1)</script>", '"><img src=x onerror=y>', "مخزن &amp; {0}"]


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.texts, self.rows, self._cell = [], [], [], False
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.texts.append((self.tags[-1][0] if self.tags else "", data))
        if self._cell:
            self.rows[-1][-1] += data

    def within(self, tag):
        return [text for inside, text in self.texts if inside == tag and text.strip()]


@pytest.fixture
def report(run, tmp_path):
    def report(*options):
        code, said = run("report", "--out", tmp_path / "page.html", *options)
        assert code == 0, said
        return Page(tmp_path / "page.html")

    return report


def test_show_map_draws_a_plan_or_the_mission():
    with closing(Simulation()) as sim:
        call = sim.brain.call
        answers = [call("show_map"), call("show_map", {"goal": "C", "hard": ["B"]})]
        call("execute", {"goal": "C"})
        answers += [call("show_map"), call("show_map", {"goal": "C", "hard": ["A", "B"]})]
    assert [a["path"] for a in answers] == [[], ["CHARGE", "A", "C"], ["CHARGE", "B", "C"], []]
    assert "A, B are hard" in answers[3]["text"]
    images = [Image.open(io.BytesIO(base64.b64decode(a["png_base64"]))) for a in answers]
    assert {image.format for image in images} == {"PNG"}
    assert len({image.tobytes() for image in images}) == 4


@pytest.mark.parametrize("arguments", [{"goal": "Q"}, {"hard": ["Q"]}, {"start": "A"}])
def test_show_map_drops_no_argument_in_silence(arguments):
    with Brain() as brain, pytest.raises(BrainError, match=next(iter(arguments))):
        brain.call("show_map", arguments)


def test_a_mission_report_tells_what_happened(report, day):
    page = report("--state", day[0], "--mission", day[1])
    assert page.within("h2") == SECTIONS and page.within("span")[0] == "succeeded"
    assert ["Visited", "CHARGE → B → A → C"] in page.rows
    assert ["closed", "closure", "closed by the operator", "B→C, C→B"] in page.rows
    assert any(row[2:3] == ["replan"] and "B→C is closed" in row[4] for row in page.rows)
    *_, (_, place, predicted, measured, kept) = (r for r in page.rows if r[-1] in ("yes", "no"))
    low, high = map(float, predicted.split(" to "))
    assert (place, kept) == ("C", "yes") and low < float(measured) < min(high, 99.9)


def test_the_default_is_the_latest_mission(report, day):
    page = report("--state", day[0])
    assert page.within("h1") == ["Mission to CHARGE"] and ["Asked by", "robot"] in page.rows
    assert report("--state", day[0], "--mission", day[2]).within("span")[0] == "failed"


@pytest.mark.parametrize("edit", ["replace(body, 'Planned', 'Canned')", "'{'"])
def test_a_report_does_not_vouch_for_an_altered_journal(report, day, edit):
    with closing(sqlite3.connect(day[0] / "worldbrain.db")) as db, db:
        db.execute(f"UPDATE records SET body = {edit} WHERE seq = 1")
    assert report("--state", day[0]).within("span")[0] == "unverified"


def test_the_outcome_comes_from_the_journal(report, day):
    with closing(sqlite3.connect(day[0] / "worldbrain.db")) as db, db:
        db.execute("UPDATE missions SET body = replace(body, 'failed', 'succeeded')")
    assert report("--state", day[0], "--mission", day[2]).within("span")[0] == "failed"


@pytest.mark.parametrize("order", [{"goal": "Q"}, {"goal": "C", "hard": ["C"]}, {"goal": "A"}])
def test_a_refused_mission_has_a_report(report, tmp_path, order):
    with closing(Simulation(state_dir=tmp_path)) as sim:
        sim.runner.see_estop(order == {"goal": "A"})
        reason = sim.brain.call("execute", order)["reason"]
    page = report("--state", tmp_path)
    assert page.within("span")[:2] == ["refused", f" {reason}"] and page.within("h2") == SECTIONS


def test_an_audit_report_has_the_proof_and_the_prediction(report, tmp_path):
    page = report("--goal", "C", "--hard", "A", "--soft", "B", "--sim", "--state", tmp_path)
    assert page.within("h2") == SECTIONS and page.within("span")[0] == "valid"
    assert ["Route", "CHARGE → B → C"] in page.rows and ["Cost", "6"] in page.rows
    assert [tag for tag, _ in page.tags].count("rect") == 3  # two steps and the legend
    blocked = report("--goal", "C", "--hard", "A", "B", "--state", tmp_path)
    assert blocked.within("span")[0] == "warning"


def test_names_stay_text_and_nothing_is_loaded(report, tmp_path):
    world, state = tmp_path / "world.json", tmp_path / "state"
    spec = {"name": "</title><b>", "nodes": NAMES, "docks": NAMES[:1]}
    spec["coord"] = {name: [2 * index, 0] for index, name in enumerate(NAMES)}
    spec["edges"] = [{"from": a, "to": b, "both": True} for a, b in pairwise(NAMES)]
    world.write_text(json.dumps(spec))
    with closing(Simulation(world, state)) as sim:
        sim.brain.call("execute", {"goal": NAMES[2], "soft": NAMES[1:]})
        sim.run_until_idle()
    audit = ("--goal", NAMES[2], "--soft", *NAMES[1:], "--world", world)
    for page in (report("--state", state), report("--state", state, *audit)):
        assert not {tag for tag, _ in page.tags} & {"script", "b", "link", "a"}
        (source,) = (attrs["src"] for _, attrs in page.tags if "src" in attrs)
        assert source.startswith("data:image/png;base64,")
        assert not any(name.startswith("on") for _, attrs in page.tags for name in attrs)
        assert set(NAMES) <= set(page.within("bdi")) and NAMES[2] in page.within("title")[0]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [(["--mission", "none"], "no mission 'none'"), (["--hard", "A"], "--hard needs --goal")],
)
def test_a_bad_request_writes_nothing(run, day, tmp_path, options, complaint):
    code, said = run("report", "--state", day[0], "--out", tmp_path / "page.html", *options)
    assert code == 1 and complaint in said and not (tmp_path / "page.html").exists()
