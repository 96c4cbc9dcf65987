"""A simulated robot that runs jobs, and a reader for the pages that tell of them."""

from datetime import datetime
from html.parser import HTMLParser

from testbed.data import ROOT
from worldbrain_ros.sim.simulation import Simulation

NOON = datetime.fromisoformat("2030-07-01T12:00:00+05:30").timestamp()
SETTINGS = {"timezone": "Asia/Kolkata", "actions_file": str(ROOT / "config" / "actions.yaml")}


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.rows, self.text = [], {}, {"": ""}
        self._section, self._inside = "", None
        self.feed(file.read_text(encoding="utf-8").partition("<body>")[2])

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        elif tag in ("td", "th"):
            self.rows[self._section][-1].append("")
        if tag in ("td", "th", "h1", "h2") or "badge" in dict(attrs).get("class", ""):
            self._inside = tag

    def handle_endtag(self, tag):
        if tag == self._inside:
            self._inside = None

    def handle_data(self, data):
        if self._inside == "h1":
            self.title = data
        elif self._inside == "span":
            self.badge = data
        elif self._inside == "h2":
            self._section, self.text[data] = data, ""
        elif self._inside:
            self.rows[self._section][-1][-1] += data
        self.text[self._section] += data

    def table(self, section):
        head, *rows = self.rows.get(section, [[]])
        return [dict(zip(head, row, strict=True)) for row in rows]

    def column(self, section, name):
        return [row[name] for row in self.table(section)]


class Robot(Simulation):
    def __init__(self, folder, world=None, **settings):
        super().__init__(world, folder, SETTINGS | settings, epoch=NOON)

    def submit(self, *stops, **arguments):
        return self.brain.call("submit_job", {"stops": list(stops), **arguments})["id"]

    def control(self, job, action):
        self.brain.call("control_job", {"id": job, "action": action})

    def run(self, seconds):
        for _ in range(10 * seconds):
            self.step()

    def run_until(self, job, state):
        while self.brain.runtime.jobs.find(job).state != state:
            assert self.time < 20_000, self.brain.call("jobs", {"id": job})
            self.step()
        return self.brain.call("jobs", {"id": job})["job"]
