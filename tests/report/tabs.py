"""One way to drive a tab of Chromium or of Firefox, with real clicks and keys.

Playwright cannot drive Debian's Firefox, so that is spoken to in WebDriver BiDi.
"""

import itertools
import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support import until

# What the tests' expressions may use. `seen` means that an element can be read: on the screen, and under nothing.
HELPERS = """
const all = (css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility());
const find = (css, words = "") => all(css).find((each) => each.textContent.includes(words));
const texts = (css) => all(css).map((each) => each.innerText.replace(/\\s+/g, " ").trim());
const seen = (element) => {
    const box = element?.getClientRects()[0];
    const holder = element?.startContainer?.parentElement ?? element;
    return Boolean(box && holder.contains(document.elementFromPoint(box.left + 4, box.top + 6)));
};
"""


class Tab:
    def js(self, expression):
        return json.loads(
            self._evaluate(f"(async () => {{ {HELPERS} return JSON.stringify(await ({expression}) ?? null) }})()")
        )

    def expect(self, expression, value=True):
        """Waits until the expression has the value."""
        got = []
        try:
            until(lambda: got.append(self.js(expression)) or got[-1] == value, seconds=30)
        except AssertionError:
            raise AssertionError(f"{expression} is {got[-1]!r}, not {value!r}") from None

    def shows(self, css, *texts):
        self.expect(f"texts({css!r})", list(texts))

    def says(self, css, words):
        self.expect(f"texts({css!r}).join(' ').includes({json.dumps(words)}) || texts({css!r})")

    def sees(self, css, words=""):
        self.expect(f"seen(find({css!r}, {json.dumps(words)}))")

    def open(self, url):
        self._navigate("about:blank")
        self._navigate(url)
        self.expect("'ready' in document.body.dataset")
        return self

    def reload(self):
        self._reload()
        self.expect("'ready' in document.body.dataset")

    def back(self):
        self.js("history.back()")

    def click(self, css, words=""):
        element = f"find({css!r}, {json.dumps(words)})"
        self.expect(f"seen({element}) || ({element}?.scrollIntoView({{block: 'center'}}), false)")
        box = self.js(f"{element}.getClientRects()[0]")
        self._click(round(box["left"] + 4), round(box["top"] + 6))

    def choose(self, name, value):
        """A select's list is drawn by the system, where no click can reach."""
        field = f"document.getElementsByName({json.dumps(name)})[0]"
        self.js(f"Object.assign({field}, {{value: {json.dumps(value)}}}).dispatchEvent(new Event('change'))")

    def search(self, words):
        self.js("(find('.search input').focus(), find('.search input').select())")
        self.type(words)


class ChromiumTab(Tab):
    def __init__(self, browser, downloads):
        self.page, self.problems, self.requests = browser.new_page(), [], []
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", self.problems.append)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("download", lambda file: file.save_as(downloads / file.suggested_filename))
        self._evaluate, self._navigate, self._reload = self.page.evaluate, self.page.goto, self.page.reload
        self._click, self.type, self.close = self.page.mouse.click, self.page.keyboard.type, self.page.close

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


class FirefoxTab(Tab):
    def __init__(self, firefox):
        self._firefox = firefox
        self.problems, self.requests = firefox.problems, firefox.requests = [], []
        self._user = firefox.ask("browser.createUserContext")["userContext"]  # with storage of its own
        self._context = firefox.ask("browsingContext.create", type="tab", userContext=self._user)["context"]

    def resize(self, width, height):
        self._ask("browsingContext.setViewport", viewport={"width": width, "height": height})

    def type(self, keys):
        strokes = [
            {"type": kind, "value": key} for key in keys.replace("\n", "\ue006") for kind in ("keyDown", "keyUp")
        ]
        self._ask("input.performActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def close(self):
        self._firefox.ask("browser.removeUserContext", userContext=self._user)

    def _click(self, x, y):
        moves = [
            {"type": "pointerMove", "x": x, "y": y},
            *({"type": k, "button": 0} for k in ("pointerDown", "pointerUp")),
        ]
        self._ask("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def _navigate(self, url):
        self._ask("browsingContext.navigate", url=url, wait="complete")

    def _reload(self):
        self._ask("browsingContext.reload", wait="complete")

    def _evaluate(self, code):
        target = {"context": self._context}
        outcome = self._firefox.ask("script.evaluate", expression=code, target=target, awaitPromise=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return outcome["result"]["value"]

    def _ask(self, method, **parameters):
        return self._firefox.ask(method, context=self._context, **parameters)


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers, self.problems, self.requests = socket, itertools.count(), [], []
        self.ask("session.new", capabilities={})
        self.ask("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])

    def ask(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(timeout=120)))["type"] == "event":
            if message["method"] == "log.entryAdded":
                self.problems.append(message["params"]["text"])
            elif message["params"]["context"]:
                self.requests.append(message["params"]["request"]["url"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def running_firefox(program, profile, downloads):
    settings = {
        "network.dns.disabled": True,  # so that its own services reach nothing
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            url = until(lambda: re.search(r"listening on (ws://127\.0\.0\.1:\d+)\n", (profile / "log").read_text()))[1]
            with connect(f"{url}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
