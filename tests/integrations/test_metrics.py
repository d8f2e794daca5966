"""/metrics passes Prometheus's own check, and has what docs/monitoring.md lists."""

import re
import subprocess
from http.client import HTTPConnection

from rig import PATIENCE, Site, first_column, until

CONFIG = r"""
gateway.children = ["floor"]
stability.window = "100ms"
http.listen = 0
rules.'a "quoted" \ name' = { match = "smoke", alert = {} }
rules.count = { plugin = "window", over = "1m", emit = "counted" }
routes.pager = { on = "alert.raised", topic = "pager" }
"""


def test_promtool_passes_a_busy_gateway_whose_metrics_are_those_of_the_manual(site: Site) -> None:
    gateway = site.gateway(CONFIG)
    port = int(gateway.logged(r"http://127\.0\.0\.1:(\d+)/metrics"))
    upstream = f'upstream = {{ url = "mqtt://127.0.0.1:{gateway.port}", gateway = "main" }}'
    site.gateway(upstream, name="floor")
    client = site.client(gateway.port)
    client.expect("weir/main/status", "online")
    client.send("weir/main/in/lab", {"type": "smoke"})
    client.expect("pager", "quoted")

    def scrape() -> str:
        connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        connection.request("GET", "/metrics")
        with connection.getresponse() as response:
            assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
            return response.read().decode()

    until(lambda: "weir_child_watermark" in scrape(), scrape)
    page = scrape()
    command = ["promtool", "check", "metrics"]
    checked = subprocess.run(command, input=page, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    names = set(re.findall(r"^\w+", page, re.MULTILINE))
    assert names == set(first_column("monitoring.md", "Metrics"))
    assert r'weir_alerts_active{rule="a \"quoted\" \\ name",severity="warning"} 1' in page
