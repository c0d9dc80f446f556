"""The committed dashboards, and their queries as Grafana would send them."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BOARDS = {path.name: json.loads(path.read_text()) for path in sorted((ROOT / "dashboards").glob("*.json"))}

# For the dashboards' own range of one hour, with All chosen.
STEP = 15
_VARIABLES = {"__range": "3600s", "__interval": f"{STEP}s", "__rate_interval": "1m0s", "service": ".*", "node": ".*"}


def targets(source):
    """Every query of one data source, by dashboard, panel and reference."""
    return {
        f"{name}: {panel['title']}: {target['refId']}": target
        for name, board in BOARDS.items()
        for panel in board["panels"]
        for target in panel["targets"]
        if target["datasource"]["uid"] == source
    }


def expand(query, **chosen):
    return re.sub(r"\$(\w+)", lambda name: (_VARIABLES | chosen)[name[1]], query)
