"""The journey of `weir rehearse` in Locust: room, challenge, form, then an audit.

    WEIR_ADMIN=http://127.0.0.1:9090 WEIR_ADMIN_TOKEN=... WEIR_PEOPLE=2000 \
        locust --headless -H http://127.0.0.1:8080 -u 2000 -r 200

Each Locust user is one person, and the run ends when WEIR_PEOPLE have finished.
The answers suit the form of `weir init form`: change `answers` for yours. The site
must list this machine in trusted_proxies. Run it as one process.
"""

import base64
import hashlib
import ipaddress
import itertools
import json
import os
import random
import re
import time
from urllib.parse import urlsplit

import gevent
import requests
from locust import FastHttpUser, events, task
from locust.exception import StopUser

PATH = os.environ.get("WEIR_PATH", "/apply")
PEOPLE = int(os.environ.get("WEIR_PEOPLE", "1000"))
TYPING_SECONDS = float(os.environ.get("WEIR_TYPING", "1"))
GIVE_UP_SECONDS = float(os.environ.get("WEIR_GIVE_UP", "600"))
# Set WEIR_SOLVE=1 to search for each solution, as a phone does.
SOLVE = os.environ.get("WEIR_SOLVE") == "1"

numbers = itertools.count()
references = []
finished = itertools.count(1)
rehearsal = {}


def answers(number):
    return {
        "national_id": f"{number * 7919 + 10**17}",
        "phone": f"+21355{number % 10**7:07}",
        "wilaya": "16",
        "full_name": f"Rehearsal {number}",
    }


def admin(method, path, /, **query):
    headers = {"Authorization": "Bearer " + os.environ["WEIR_ADMIN_TOKEN"]}
    reply = requests.request(method, os.environ["WEIR_ADMIN"] + path, params=query, headers=headers, timeout=600)
    reply.raise_for_status()
    return reply


def rows_path():
    return f"/api/forms/{rehearsal['form']}/rehearsal"


@events.test_start.add_listener
def start(environment, **_):
    host = urlsplit(environment.host).hostname
    if host not in ("127.0.0.1", "::1", "localhost", os.environ.get("WEIR_OWN_HOST")):
        raise SystemExit(f"{host} is not this machine; if it is yours, set WEIR_OWN_HOST={host}")
    try:
        rehearsal.update(admin("POST", "/api/rehearsals", path=PATH, **{"for": "12h"}).json())
    except (KeyError, requests.RequestException) as error:
        raise SystemExit(f"set WEIR_ADMIN and WEIR_ADMIN_TOKEN for the site's admin API: {error}")
    admin("DELETE", rows_path())


@events.quitting.add_listener
def audit(environment, **_):
    if not rehearsal:
        return
    *lines, last = admin("GET", rows_path()).text.splitlines()
    rows = [line.split() for line in lines]
    lost = len(references) - len(set(references) & {reference for reference, _ in rows})
    duplicated = len(rows) - len({subject for _, subject in rows})
    print(json.dumps({"people": PEOPLE, "served": len(references), "lost": lost, "duplicated": duplicated}))
    if lost or duplicated or last != "end":
        environment.process_exit_code = 1
    else:
        admin("DELETE", rows_path())


def search(challenge):
    terms = challenge["parameters"]
    nonce, salt = bytes.fromhex(terms["nonce"]), bytes.fromhex(terms["salt"])
    for counter in itertools.count():
        key = hashlib.pbkdf2_hmac("sha256", nonce + counter.to_bytes(4, "big"), salt, terms["cost"], terms["keyLength"]).hex()
        if key.startswith(terms["keyPrefix"]):
            payload = {"challenge": challenge, "solution": {"counter": counter, "derivedKey": key}}
            return base64.b64encode(json.dumps(payload).encode()).decode()


def standing_in(text):
    """Returns what the room said in a reply, or None if the reply is not the room's."""
    if in_page := re.search(r"data-standing='([^']*)'", text):
        return json.loads(in_page[1])
    return json.loads(text) if '"code":"room"' in text else None


class Person(FastHttpUser):
    network_timeout = 30.0

    @task
    def register(self):
        number = next(numbers)
        if number >= PEOPLE:
            raise StopUser
        self.arrived = time.monotonic()
        self.headers = {"X-Forwarded-For": str(ipaddress.ip_address("240.0.0.0") + number), "Weir-Rehearsal": rehearsal["mark"]}
        failure = None
        try:
            self.insist("GET", PATH, {"Accept": "text/html"})
            gevent.sleep(TYPING_SECONDS * random.uniform(0.5, 1.5))
            solved = {"Weir-Solution": self.solution()} if rehearsal["challenge"] else {}
            references.append(json.loads(self.insist("POST", PATH, solved, json=answers(number)))["reference"])
        except RuntimeError as error:
            failure = error
        took = 1000 * (time.monotonic() - self.arrived)
        events.request.fire(request_type="JOURNEY", name="time to a reference", response_time=took, response_length=0, exception=failure)
        if next(finished) == PEOPLE:
            gevent.spawn(self.environment.runner.quit)
        # A stopped user would be replaced while others are still arriving.
        gevent.sleep(GIVE_UP_SECONDS * 2)

    def solution(self):
        if SOLVE:
            return search(json.loads(self.insist("GET", "/_weir/challenge", {})))
        return self.insist("GET", "/_weir/rehearsal/solution", {})

    def insist(self, method, path, headers, **body):
        """Sends until it succeeds, and waits in the room when told to."""
        while True:
            status, text, wait = self.send(method, path, headers, **body)
            if standing := standing_in(text):
                self.await_turn(standing, wait)
            elif 200 <= status < 300:
                return text
            elif status in (0, 408, 429) or status >= 500:
                self.pause(max(wait, 5 * random.uniform(0.5, 1.5)))
            else:
                raise RuntimeError(f"HTTP {status}")

    def await_turn(self, standing, wait):
        while standing["state"] != "inside":
            if standing["state"] == "closed":
                raise RuntimeError("the room is closed")
            solved = {"Weir-Solution": self.solution()} if standing["state"] == "challenge" else {}
            self.pause(0 if solved else wait or 3)
            _, text, wait = self.send("GET", f"/_weir/rooms/{standing['room']}/turn", solved)
            standing = standing_in(text) or standing

    def pause(self, seconds):
        if time.monotonic() + seconds - self.arrived > GIVE_UP_SECONDS:
            raise RuntimeError("gave up")
        gevent.sleep(seconds)

    def send(self, method, path, headers, **body):
        with self.client.request(method, path, headers=self.headers | headers, catch_response=True, **body) as reply:
            text, given = reply.text or "", reply.headers or {}
            if standing_in(text):
                reply.success()
            return reply.status_code, text, int(given.get("Retry-After") or 0)
