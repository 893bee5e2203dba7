"""A server on the loopback interface that stands in for Pyroscope, or stands before ClickHouse.

Usage: stand_in.py DIR [--upstream URL] [--certificate FILE]

It writes its URL to DIR/url, and a line of JSON to DIR/requests for each request. Without an
upstream it decodes what it gets, holds it to Pyroscope's default limits, and adds each profile to
DIR/profiles. Like Pyroscope, it cuts deep stacks at the leaf, and takes or refuses each profile of
a request apart.

The lines of DIR/script, which it uses up, say what befalls the next requests:

    pass                      nothing
    answer STATUS[/WAIT] TEXT refuse it, with a Retry-After of WAIT; TEXT may quote {authorization}
    limit COUNT               take so many more profiles, and refuse the next with 429
    store STATUS TEXT         carry it out, and yet answer with that failure
    drop                      carry it out, and close the connection without an answer
    kill-before, kill-after   send SIGKILL to the process in DIR/victim, and close the connection
    until TEXT                pass requests by, up to one whose URL has TEXT; the next line is for that
"""

import argparse
import base64
import gzip
import http.server
import json
import os
import pathlib
import re
import signal
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request

PUSH_PATH = "/push.v1.PusherService/Push"
MOST_BYTES = 2 << 20
MOST_SAMPLES = 4000
MOST_LABELS = 30
MOST_FRAMES = 1000


def varints(data, at=0):
    value = shift = 0
    for end in range(at, len(data)):
        value |= (data[end] & 0x7F) << shift
        shift += 7
        if data[end] < 0x80:
            yield value, end + 1
            value = shift = 0


def fields(data):
    """The fields of a protocol buffer, as lists by their number."""
    found, at = {}, 0
    while at < len(data):
        key, at = next(varints(data, at))
        value, at = next(varints(data, at))
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


def numbers(values):
    """A repeated field, packed or not."""
    unsigned = [n for value in values for n in ([value] if isinstance(value, int) else (v for v, _ in varints(value)))]
    return [n - (1 << 64) if n >> 63 else n for n in unsigned]


def decode(raw):
    profile = fields(raw)
    strings = [text.decode() for text in profile[6]]

    def text(message, number):
        return strings[message.get(number, [0])[0]]

    def kind(message):
        return f"{text(fields(message), 1)}:{text(fields(message), 2)}"

    functions = {f[1][0]: f for f in map(fields, profile[5])}
    lines = {place[1][0]: fields(place[4][0]) for place in map(fields, profile[4])}
    samples = []
    for sample in map(fields, profile[2]):
        frames = [lines[place] for place in reversed(numbers(sample[1])[-MOST_FRAMES:])]
        samples.append({
            "stack": ";".join(text(functions[frame[1][0]], 2) for frame in frames),
            "line": frames[-1].get(2, [0])[0],
            "values": numbers(sample[2]),
            "labels": {text(label, 1): text(label, 2) for label in map(fields, sample.get(3, []))},
        })
    return {"types": [kind(one) for one in profile[1]], "period_type": kind(profile[11][0]), "period": profile[12][0],
            "time_ns": profile[9][0], "duration_ns": profile.get(10, [0])[0], "samples": samples}


def ingest(body):
    profiles = []
    for series in json.loads(body)["series"]:
        labels = {label["name"]: label["value"] for label in series["labels"]}
        if len(labels) != len(series["labels"]) or len(labels) > MOST_LABELS:
            raise ValueError("repeated labels, or too many")
        if not all(re.fullmatch(r"[A-Za-z_][\w.]*", name) and 0 < len(value.encode()) <= 2048
                   for name, value in labels.items()):
            raise ValueError("a label that is not valid")
        for entry in series["samples"]:
            raw = gzip.decompress(base64.b64decode(entry["rawProfile"], validate=True))
            profiles.append({"labels": labels, **decode(raw)})
            if len(raw) > MOST_BYTES or len(profiles[-1]["samples"]) > MOST_SAMPLES:
                raise ValueError("over the limits")
    if not profiles:
        raise ValueError("no profiles")
    return profiles


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def append(self, name, *entries):
        with open(options.dir / name, "a", encoding="utf-8") as file:
            file.write("".join(json.dumps(entry) + "\n" for entry in entries))

    def next_step(self):
        script = options.dir / "script"
        lines = script.read_text().splitlines() if script.exists() else []
        if lines and lines[0].startswith("until "):
            if lines[0][len("until "):] not in urllib.parse.unquote(self.path):
                return ["pass"]
            del lines[0]
        if lines:
            script.write_text("".join(line + "\n" for line in lines[1:]))
        return lines[0].split(" ", 2) if lines else ["pass"]

    def carry_out(self, body, room=None):
        if options.upstream:
            request = urllib.request.Request(options.upstream + self.path, body, dict(self.headers))
            try:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                    return answer.status, answer.read()
            except urllib.error.HTTPError as refusal:
                return refusal.code, refusal.read()
        if not self.path.endswith(PUSH_PATH) or self.headers["Content-Type"] != "application/json":
            return 404, b"404 page not found"
        try:
            profiles = ingest(body)
        except (ValueError, KeyError) as fault:
            return 400, json.dumps({"code": "invalid_argument", "message": repr(fault)}).encode()
        self.append("profiles", *profiles[:room])
        if room is not None and room < len(profiles):
            return 429, b'{"code": "resource_exhausted", "message": "over the rate limit"}'
        if room is not None:
            script = options.dir / "script"
            script.write_text(f"limit {room - len(profiles)}\n{script.read_text()}")
        return 200, b"{}"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        verb, *words = self.next_step()
        status, answer, wait = 0, b"", ""
        if verb == "answer":
            status, _, wait = words[0].partition("/")
            answer = words[1].replace("{authorization}", str(self.headers["Authorization"])).encode()
        elif verb != "kill-before":
            status, answer = self.carry_out(body, int(words[0]) if verb == "limit" else None)
        if verb == "store":
            status, answer = words[0], words[1].encode()
        self.append("requests", {"at": time.monotonic(), "path": urllib.parse.unquote(self.path), "did": verb,
                                 "headers": dict(self.headers), "answer_bytes": len(answer)})
        if verb.startswith("kill"):
            os.kill(int((options.dir / "victim").read_text()), signal.SIGKILL)
        if verb.startswith("kill") or verb == "drop":
            return
        self.send_response(int(status))
        if wait:
            self.send_header("Retry-After", wait)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


parser = argparse.ArgumentParser()
parser.add_argument("dir", type=pathlib.Path)
parser.add_argument("--upstream")
parser.add_argument("--certificate")
options = parser.parse_args()
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
if options.certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)
(options.dir / "url").write_text(f"http{'s' if options.certificate else ''}://127.0.0.1:{server.server_port}")
server.serve_forever()
