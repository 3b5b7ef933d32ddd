"""Ray's own client, against a small server that stands for a slow or an older head."""

import json
import socket
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from distopt import DistoptError
from distopt.remote import jobs_api
from distopt.remote.jobs_api import JobsApi

MIB = 2**20
SETTING_UP = "2026-01-02 03:04:05,678\tINFO job_manager.py:588 -- Runtime env is setting up.\n"
RUNNING = "Running entrypoint for job job: exec python -m distopt\n"


class Head(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/api/packages"):
            self.answer({}, 404)
        elif self.path.endswith("/logs"):
            self.answer({"logs": self.server.log})
        else:
            self.answer({"ray_version": "2.40.0"})

    def do_PUT(self):
        size = int(self.headers["Content-Length"])
        while self.server.received < size and not self.server.ended.wait(self.server.pause):
            self.server.received += len(self.rfile.read(min(MIB, size - self.server.received)))
        if self.server.received == size:
            self.answer({})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({"job_id": "job", "submission_id": "job"})

    def answer(self, content, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def head(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "test")
    with ThreadingHTTPServer(("127.0.0.1", 0), Head) as server:
        server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, MIB // 16)
        server.log, server.received, server.ended = "", 0, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.api = JobsApi(f"127.0.0.1:{server.server_port}")
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def work(tmp_path):
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as zipped:
        zipped.writestr("table.csv", bytes(30 * MIB))
    return tmp_path / "work.zip"


def test_an_upload_may_take_any_time_while_it_gets_further(head, work, monkeypatch):
    monkeypatch.setattr(jobs_api, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(jobs_api, "ANSWER_SECONDS", 1)
    head.pause, began = 0.05, time.monotonic()
    head.api.start("job", "true", {"working_dir": str(work)}, {})

    assert time.monotonic() - began > 1.5
    assert head.received == work.stat().st_size


def test_an_upload_that_stalls_is_named(head, work, monkeypatch):
    monkeypatch.setattr(jobs_api, "ANSWER_SECONDS", 0.5)
    head.pause = 60
    with pytest.raises(DistoptError, match=r"the upload of 30.0 MiB to .* stalled"):
        head.api.start("job", "true", {"working_dir": str(work)}, {})


@pytest.mark.parametrize("opening", ["", SETTING_UP, SETTING_UP + RUNNING], ids=len)
def test_a_jobs_output_is_shown_whatever_the_head_opens_it_with(head, opening):
    head.log = opening + "distopt: the cluster's Python lacks packages\n"
    assert head.api.output("job") == "distopt: the cluster's Python lacks packages\n"
