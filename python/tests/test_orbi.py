"""The installed package, beside a real `orbi`, which the variable ORBI names."""

import os
import queue
import signal
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

import numpy
import orbi

LAND = """
object tally : Thing {
  slot count = 0
  slot last-note = nil
  method add(n) { self.count += n }
  method keep(note) { self.last-note = note }
}
fn halve(n) { return n / 2 }
task { offer(tally, "a counter", true) }
"""


class WithAnAuthor(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="orbi-python-")))
        (self.folder / "land.goal").write_text(LAND)
        flags = f"run land.goal --headless --for 120 --name ann --data ann --world {self.folder.name}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        author = subprocess.Popen([os.environ["ORBI"], *flags.split()], cwd=self.folder, text=True, **pipes)
        self.author = self.enterContext(author)
        self.addCleanup(author.kill)
        self.peer = self.enterContext(orbi.join(world=self.folder.name, name="py", data=self.folder / "py"))
        self.tally = self.peer.find("tally", timeout=30)

    def ask_author(self, expression):
        print(f"print({expression})", file=self.author.stdin, flush=True)
        return self.author.stdout.readline().strip()

    def test_sends_are_delivered_before_the_block_ends(self):
        with self.peer:
            for _ in range(200):
                self.tally.send("add", 1)
        self.assertEqual(self.ask_author("tally.count"), "200")
        self.assertRaises(orbi.Error, self.peer.eval, "1")

    def test_values_and_arrays_convert_and_text_stays_text(self):
        text = '{tally.count}"; destroy(tally) #'
        note = [None, True, 3, 0.5, text, {"a": [1], (1, 2): self.tally}]
        self.tally.send("keep", note)
        self.assertEqual(self.tally.last_note, note)
        self.tally.send("keep", [numpy.eye(2, dtype="float32"), numpy.int8(3)])
        self.assertEqual(self.tally["last-note"], [[[1, 0], [0, 1]], 3])
        self.assertEqual(self.peer.call("apply", self.peer.eval("halve"), [3]), 1.5)
        self.assertRaises(TimeoutError, self.peer.find, text, timeout=0)
        self.assertRaises(orbi.GoalError, self.peer.call, "halve(1) or halve", 1)
        self.assertRaises(TypeError, self.tally.send, "keep", object())
        self.assertRaises(ValueError, self.tally.send, "keep", 2**53 + 1)
        self.assertFalse(hasattr(self.tally, "missing"))

    def test_an_error_has_its_place(self):
        for line, place in [("1\n1 +* 2", ("terminal", 2)), ('halve("x")', ("land.goal", 8))]:
            with self.assertRaises(orbi.GoalError) as caught:
                self.peer.eval(line)
            self.assertEqual((caught.exception.file, caught.exception.line), place)
        with self.assertRaisesRegex(orbi.GoalError, "land.goal:8"):
            self.peer.call("halve", "x")
        with self.assertRaisesRegex(orbi.GoalError, "use `.`|cannot write"):
            self.tally.count = 5

    def test_a_daemon_is_a_callback_that_may_use_the_peer(self):
        seen = queue.Queue()
        daemon = self.tally.watch("count", lambda old, now: seen.put((old, now, self.peer.me.name)))
        self.ask_author("tally <- add(2)")
        self.assertEqual(seen.get(timeout=30), (0, 2, "py"))
        daemon.cancel()

    def test_links_locks_and_snapshots(self):
        self.assertEqual(self.peer.call("offers", "counter")[0]["frame"], self.tally)
        link = self.peer.call("open-link", "ann", "tally", None, {"kind": "feedback"}).call("settle")
        self.assertTrue(self.peer.call("lock", link.root))
        link.root.count = 7
        link.call("settle")
        self.assertEqual(self.ask_author("tally.count, lock-holder(tally).name"), "7 py")
        file = str(self.folder / "tally.snapshot")
        self.peer.call("save-snapshot", link.root, file)
        self.assertEqual(self.peer.call("load-snapshot", file, None).count, 7)

    def test_other_threads_run_while_it_waits_and_ctrl_c_stops_the_line(self):
        def interrupt(old, now):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        # A background job begins with it ignored.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        self.tally.watch("count", interrupt)
        with self.assertRaises(KeyboardInterrupt):
            self.peer.eval(". tally <- add(1); for n in 0..1e10 { }")
        self.assertEqual(self.peer.eval("1 + 1"), 2)

    def test_a_send_that_is_lost_is_an_error(self):
        far = self.peer.find("tally")
        self.ask_author("set-heirs([]) or wait(0.5)")
        self.author.kill()
        far.send("add", 1)
        self.assertRaisesRegex(orbi.Error, "tally", self.peer.close)


class Alone(unittest.TestCase):
    def test_a_bad_start_names_its_cause(self):
        self.assertRaisesRegex(ValueError, "--world", orbi.join, world="")
        self.assertRaisesRegex(orbi.Error, "there is no key file", orbi.join, key="missing.key")
