"""Watches one job: collects output, and stops a jail that passes a limit."""

import os
import select
import time
from typing import Any, Callable, Dict, List, Optional

from .meter import Jail, Meter, list_processes

_TICK_SECONDS = 0.025


class Capture:
    """A pipe that a jail writes to. Keeps the first `keep` bytes, or with `tail` the last."""

    def __init__(self, keep: int, tail: bool = False, fifo: str = "") -> None:
        self.fd, self.write_fd = (os.open(fifo, os.O_RDWR), -1) if fifo else os.pipe()
        os.set_blocking(self.fd, False)
        self.data = bytearray()
        self.total = 0
        self._keep = keep
        self._tail = tail

    def read(self) -> Optional[int]:
        """How many bytes came: 0 at the end, None if there are none for now."""
        try:
            chunk = os.read(self.fd, 1 << 16)
        except BlockingIOError:
            return None
        self.total += len(chunk)
        self.data += chunk
        del self.data[slice(-self._keep) if self._tail else slice(self._keep, None)]
        return len(chunk)

    def text(self) -> str:
        return self.data.decode(errors="replace")


class Watch:
    def __init__(self, host_fd: int, jail: Jail, limits: Dict[str, Any], outputs: List[Capture]) -> None:
        self.meter = Meter(jail, limits)
        self.exceeded: Dict[Jail, str] = {}
        self._limits = limits
        self._outputs = outputs
        self._meters: List[Meter] = []
        self._poll = select.poll()
        self._handlers: Dict[int, Callable[[], Any]] = {}
        self._started = self._last_tick = time.monotonic()
        self._host_fd = host_fd
        self._on_readable(host_fd, _host_has_left)
        self.add_meter(self.meter)
        for output in outputs:
            self.add_capture(output, self._check_output)

    def let_host_speak(self) -> None:
        """From now on, only its hanging up drops the job."""
        self._poll.modify(self._host_fd, select.POLLRDHUP)

    def add_meter(self, meter: Meter) -> None:
        def ended() -> None:
            self._poll.unregister(meter.jail.ended_fd)
            meter.jail.wait()

        self._meters.append(meter)
        self._on_readable(meter.jail.ended_fd, ended)

    def add_capture(self, capture: Capture, then: Callable[[], None]) -> None:
        def read() -> None:
            if capture.read() == 0:
                self._poll.unregister(capture.fd)
            then()

        self._on_readable(capture.fd, read)

    def until(self, done: Callable[[], bool]) -> None:
        while not done():
            for fd, _ in self._poll.poll(_TICK_SECONDS * 1000):
                self._handlers[fd]()
            if time.monotonic() - self._last_tick >= _TICK_SECONDS:
                self._tick()

    def finish(self) -> Dict[str, Any]:
        """End the watched jail, and say how it went."""
        jail = self.meter.jail
        status = jail.stop()
        for output in self._outputs:
            while output.total <= self._limits["output"] and output.read():
                pass
            os.close(output.fd)
        self._check_output()
        cpu = max(jail.cpu_seconds, self.meter.cpu_seconds)
        if cpu > self._limits["cpu"]:
            self.exceeded.setdefault(jail, "timeout")
        accounted = cpu + self.meter.asleep_seconds + sum(meter.cpu_seconds for meter in self._meters[1:])
        return {
            "status": status,
            "limit": self.exceeded.get(jail),
            "cpu_seconds": cpu,
            "asleep_seconds": self.meter.asleep_seconds,
            "crowded": time.monotonic() - self._started > 1.5 * accounted + 0.2,
        }

    def _on_readable(self, fd: int, handler: Callable[[], Any]) -> None:
        self._handlers[fd] = handler
        self._poll.register(fd, select.POLLIN)

    def _check_output(self) -> None:
        if sum(output.total for output in self._outputs) > self._limits["output"]:
            self._stop(self.meter.jail, "output_limit")

    def _tick(self) -> None:
        now = time.monotonic()
        # Capped, because a late tick says nothing of what the jails did meanwhile.
        elapsed, self._last_tick = min(now - self._last_tick, 4 * _TICK_SECONDS), now
        processes = list_processes()
        running = [meter for meter in self._meters if meter.jail.status is None]
        for meter in running:
            meter.measure(processes)
        all_asleep = not any(meter.runnable for meter in running)
        for meter in running:
            # The others may be waiting for the first, so it alone is charged for a standstill.
            if all_asleep and meter is running[0]:
                meter.asleep_seconds += elapsed
            limit = meter.exceeded()
            if limit:
                self._stop(meter.jail, limit)

    def _stop(self, jail: Jail, limit: str) -> None:
        self.exceeded.setdefault(jail, limit)
        jail.kill()


def _host_has_left() -> None:
    # The host sends nothing during a job unless it wants it dropped.
    raise EOFError
