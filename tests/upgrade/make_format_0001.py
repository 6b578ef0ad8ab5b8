"""Write the fixture of format 0001. It runs on the code that had that format; see README.md."""

import json
import lzma
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from claimtriage.service.access import revoke_key
from tests.history import clinic
from tests.support.claims import without
from tests.support.commands import output
from tests.support.servers import fresh_site, once, serving

SPEC = clinic.spec(members=["lightgbm", "logistic"]).replace("1000000", "60\naverage_claim = 800")


def main(out):
    folder = Path(tempfile.mkdtemp())
    claims = [without(claim, "fraud") for claim in clinic.table(70, seed=1, days=(100, 130))]
    claims[3]["amount"], claims[4]["amount"], claims[25]["amount"] = None, -50.0, 0
    claims[5]["diagnosis"] = 'a\0b, "expected_saving": 1'
    table, spec = clinic.write_both(folder, clinic.table(300), SPEC)
    with fresh_site("sqlite", folder) as site:
        with clinic.keeping_every_input():
            output(site, "train", table, "--spec", spec)
        keys = {role: site.key(role) for role in ("admin", "investigator", "scorer")}
        keys["revoked"] = site.key("admin", "revoked")
        revoke_key(site.database, "revoked")
        with serving(site, keys["admin"]) as api:
            sent = [(claim, f"key-{at}") for at, claim in enumerate(claims[:20])]
            replies = [api.score(claim, headers=once(key)) for claim, key in sent]
            output(site, "policy", "set", "--investigation", 90, "--average-claim", 700, "--recovery-rate", 0.8)
            more = [(claim, None) for claim in (*claims[20:40], claims[0] | {"amount": 2500.0})]
            replies += [api.score(claim) for claim, _ in more]
            alerts = list(dict.fromkeys(reply["claim_id"] for reply in replies if reply["decision"] == "investigate"))
            verdicts = [
                api.verdict(claim_id, verdict, once(f"verdict-{at}"), note="synthetic")
                for at, (claim_id, verdict) in enumerate(zip(alerts, ["fraud", "legitimate", "fraud"], strict=False))
            ]
            queue = [case["claim_id"] for case in api.read("/cases")["items"]]
            with closing(sqlite3.connect(folder / "claimtriage.db")) as connection:
                dump = "\n".join(connection.iterdump())
            afterwards = [{"claim": claim, "reply": api.score(claim)} for claim in claims[40:]]
    decided = [{"claim": c, "key": key, "reply": reply} for (c, key), reply in zip(sent + more, replies, strict=True)]
    answers = {"keys": keys, "decided": decided, "verdicts": verdicts, "queue": queue, "afterwards": afterwards}
    (out / "format_0001.sql.xz").write_bytes(lzma.compress(dump.encode()))
    (out / "format_0001.json.xz").write_bytes(lzma.compress(json.dumps(answers, indent=1).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
