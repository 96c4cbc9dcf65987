"""The tables. A file's version is the number of migrations it has had: only ever add one.

Names and other text from users are stored as JSON strings, which are ASCII whatever they hold.
"""

APPLICATION_ID = int.from_bytes(b"WBrn", "big")

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE shelves (
        id INTEGER PRIMARY KEY, shelf TEXT NOT NULL, world TEXT NOT NULL, key TEXT NOT NULL,
        body TEXT NOT NULL, UNIQUE (shelf, world, key));

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, world TEXT NOT NULL, src TEXT NOT NULL, dst TEXT NOT NULL,
        body TEXT NOT NULL);
    CREATE INDEX runs_by_world ON runs (world);
    CREATE INDEX runs_by_src ON runs (world, src);
    CREATE INDEX runs_by_dst ON runs (world, dst);

    CREATE TABLE missions (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, world TEXT NOT NULL, request TEXT,
        owner TEXT NOT NULL, ended INTEGER, body TEXT NOT NULL);
    CREATE INDEX missions_by_request ON missions (request) WHERE request IS NOT NULL;
    CREATE INDEX missions_by_end ON missions (ended);
    CREATE INDEX missions_by_world ON missions (world, ended);

    CREATE TABLE records (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, mission TEXT NOT NULL,
        bytes_so_far INTEGER NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX records_by_kind ON records (kind);
    CREATE INDEX records_by_mission ON records (mission);

    CREATE TABLE blobs (digest TEXT PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE blob_uses (digest TEXT PRIMARY KEY, last INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX blob_uses_by_last ON blob_uses (last);

    CREATE TABLE archives (
        last INTEGER PRIMARY KEY, first INTEGER NOT NULL, hash TEXT NOT NULL,
        bytes_so_far INTEGER NOT NULL);
    CREATE TABLE archive_tags (
        tag TEXT NOT NULL, last INTEGER NOT NULL, PRIMARY KEY (tag, last)) WITHOUT ROWID
    """,
    # Version 2 has the same tables. Its rows may be deflated, which older code takes for damage.
    "",
    """
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, series TEXT NOT NULL, request TEXT,
        owner TEXT, ended INTEGER, body TEXT NOT NULL);
    CREATE INDEX jobs_by_series ON jobs (series);
    CREATE INDEX jobs_by_request ON jobs (request) WHERE request IS NOT NULL;
    CREATE INDEX jobs_by_end ON jobs (ended)
    """,
)
