"""What a model has to read: the tool list, and the answers that grow with a site."""

from contextlib import closing

from benchmarks.table import Row, print_table
from testbed.answers import brief_answers, busy_site
from worldbrain_ros.agent.listing import listed
from worldbrain_ros.operations.json_text import to_json

LIST_KB, ANSWER_KB = 20, 2.5


def kb(value: object) -> float:
    return len(to_json(value).encode()) / 1e3


def main() -> None:
    rows = [
        Row("At drive access", kb(listed(edit=False)), unit="kB", under=LIST_KB),
        Row("With several robots", kb(listed(["A", "B"], edit=False)), unit="kB", under=LIST_KB),
        Row("At edit access", kb(listed()), unit="kB"),
    ]
    print_table("Names, descriptions and input schemas, as compact JSON", rows)
    with closing(busy_site()) as sim:
        rows = [
            Row(name, kb(short), kb(whole), "kB", "whole", under=ANSWER_KB)
            for name, whole, short in brief_answers(sim)
        ]
    print_table("Brief answers, on 115 places with a job of 23 stops", rows)


if __name__ == "__main__":
    main()
