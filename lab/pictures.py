"""`make pictures`: the real cards, rendered with slack-blocks-to-jsx. It needs root, npm and chromium."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bot.services import Pace
from lab import tools
from lab.chat import ANA, BEN, EVERYTHING, Chat
from lab.cluster import ROOT, Lab
from lab.rig import MovableClock, bot_here
from lab.slack.messages import Message
from lab.slack.server import Slack

_IN_THE_README = ("answer", "approval", "digest")
_PACKAGES = ("slack-blocks-to-jsx@1", "react@18", "react-dom@18", "esbuild@0.25")
_CHROMIUM = (
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_STAGE = """
elsewhere shop deployment checkout; elsewhere shop ready
elsewhere shop k set image deployment/checkout app=registry.invalid/checkout:2.4
elsewhere billing deployment ledger "$(run 'echo FATAL DATABASE_URL is not set; exit 3')"
elsewhere billing job invoices "$(run true)" '' "$(quits istio-proxy 15020 /quitquitquit)"
elsewhere shop await ImagePullBackOff get pods; elsewhere billing await Back-off get events
apiservice custom.metrics.k8s.io monitoring prometheus-adapter
k annotate apiservice v1beta1.custom.metrics.k8s.io meta.helm.sh/release-name=adapter
k delete namespace $NS --wait=false; await DiscoveryFailed get namespace $NS -o yaml
"""
_PAGE = """
import {createElement as h} from "react"; import {createRoot} from "react-dom/client";
import {Message} from "slack-blocks-to-jsx"; import "slack-blocks-to-jsx/dist/style.css";
const data = {users: [{id: "%s", name: "Ana"}, {id: "%s", name: "Ben"}], user_groups: [{id: "S0SRE", name: "sre"}]};
const logo = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'>"
  + "<rect width='99' height='99' fill='steelblue'/></svg>";
createRoot(document.body).render(window.cards.map(blocks => h(Message, {name: "Unstuck", logo, blocks, data})));
setTimeout(() => document.title = document.body.scrollHeight, 200);
"""


async def _cards(lab: Lab) -> dict[str, list[Message]]:
    kubeconfig, clock, shots = (
        lab.chart_rights("unstuck", {"rights": {"fixes": True, "exec": True}}),
        MovableClock(minutes=19),
        {},
    )
    lab.stage("test-ns", f"fresh\n{_STAGE}")
    config = {"access": [{"who": ["S0SRE"], "can": EVERYTHING}], "clusters": [{"name": "prod"}]}
    async with (
        Slack() as slack,
        bot_here(slack, config, kubeconfig, f"sqlite:///{lab.state}/db", clock, Pace(alerts=1)),
    ):
        chat = Chat(slack)

        def keep(name: str, *messages: Message) -> None:
            shots[name] = [Message(**vars(each)) for each in messages]  # as they are now, before any edit

        keep("schedule", await chat.ask("digest daily 09:00"), await chat.ask("help"))
        clock.advance(days=1)
        await chat.expect("Digest for")
        clock.advance(days=-1)
        keep("answer", answer := await chat.ask("why namespace test-ns"))
        keep("scan", await chat.ask("scan"))
        keep("pending", plan := await chat.press(answer, "fix:"), await chat.ask("pending"))
        waiting = Message(**vars(plan))
        keep("approval", waiting, await chat.approve(plan))
        keep("after", answer, plan, await chat.ask("audit"))
        keep(
            "workloads",
            *[await chat.ask(f"why {words}") for words in ("deploy checkout", "deploy ledger", "job invoices")],
        )
        keep("reading", await chat.press(shots["workloads"][1], "evidence"), await chat.ask("events deploy checkout"))
        clock.advance(days=2)
        keep("digest", await chat.expect("resolved"))
        await chat.ask("watch -n shop --after 1s")
        keep("alert", await chat.expect("Stuck:"))
    return shots


def _render(shots: dict[str, list[Message]], others: Path) -> None:
    work = tools.CACHE / "pictures"
    for folder in (work, ROOT / "docs/pictures"):
        folder.mkdir(exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--prefix", work, *_PACKAGES], check=True)
    (work / "page.js").write_text(_PAGE % (ANA, BEN))
    subprocess.run(
        [work / "node_modules/.bin/esbuild", "page.js", "--bundle", "--outdir=out", "--log-level=error"],
        check=True,
        cwd=work,
    )
    for name, messages in shots.items():
        cards = json.dumps([each.blocks for each in messages]).replace("<", "\\u003c")
        style = (
            "<style>body {margin: 0; padding: 12px; font-family: Lato, "
            "sans-serif} body > * {max-width: none !important}</style>"
        )
        (work / "page.html").write_text(
            f"<!doctype html><meta charset=utf-8><link rel=stylesheet href=out/page.css>{style}"
            f"<body><script>cards={cards}</script><script src=out/page.js></script>"
        )
        browser = [
            *_CHROMIUM,
            *([] if os.geteuid() else ["--no-sandbox"]),
            "--hide-scrollbars",
            "--virtual-time-budget=2000",
            (work / "page.html").as_uri(),
        ]
        page = subprocess.run(
            [*browser, "--window-size=640,200", "--dump-dom"], check=True, capture_output=True, text=True
        ).stdout
        height = int(page.partition("<title>")[2].partition("<")[0])
        picture = (ROOT / "docs/pictures" if name in _IN_THE_README else others) / f"{name}.png"
        subprocess.run(
            [*browser, f"--window-size=640,{height + 10}", f"--screenshot={picture}"], check=True, capture_output=True
        )
        print(picture, file=sys.stderr)


if __name__ == "__main__":
    with Lab("node") as cluster:
        taken = asyncio.run(_cards(cluster))
    _render(taken, Path(tempfile.mkdtemp(prefix="unstuck-cards-")))
