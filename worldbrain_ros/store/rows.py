"""The bodies of the rows that every driven edge adds: runs and knowledge entries.

Such a body is JSON, compressed with raw deflate. Older ones are plain text, and stay readable.
"""

from __future__ import annotations

import zlib

_WINDOW = -11  # Rows are short, and a small window is quick to set up.

# Deflate's preset dictionary. Never change it: stored rows cannot be read without it.
_WORDS = (
    b'{"id":1,"transition":["",""],"source":"observed","success":true,"confidence":0.6,'
    b'"prior":null,"observed_successes":1,"observed_failures":0,"reported_successes":0,'
    b'"reported_failures":0,"evidence":{"failures":0.0,"successes":1.0,"strikes":0.0,'
    b'"prior_share":0.99,"tick":1},"tally":{"seconds":[1.0,0.0,0.0,0.0,0.0,0.0],'
    b'"charge":[1.0,0.0,0.0],"mission":""}}{"mission":"","success":true,"metres":1.0,'
    b'"seconds":1.00000000000,"charge":0.09999999999,"occupancy":null,"battery":9,"hour":1}'
)


def deflated(text: str) -> bytes:
    deflater = zlib.compressobj(wbits=_WINDOW, memLevel=4, zdict=_WORDS)
    return deflater.compress(text.encode()) + deflater.flush()


def inflated(body: str | bytes) -> str:
    """The JSON of a body of either kind. That of a damaged one does not parse."""
    if not isinstance(body, bytes):
        return body
    try:
        return zlib.decompressobj(_WINDOW, _WORDS).decompress(body).decode()
    except (zlib.error, ValueError):
        return ""
