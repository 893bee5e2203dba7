"""Usage: paused.py SCENE [ARG...]. Programs for --runtimes=pause; each scene is a function below."""
import ctypes
import errno
import os
import select
import signal
import socket
import sys
import threading
import time
import zlib

# Python's own wrappers would try again after EINTR.
libc = ctypes.CDLL(None, use_errno=True)
DATA = bytes(4000)


def heavy():
    for _ in range(3):
        zlib.crc32(DATA)


def light():
    zlib.crc32(DATA)


def stranger():
    zlib.adler32(DATA)


def work(seconds):
    """Calls take microseconds, so a late look at the frames gives zlib's functions the wrong caller."""
    end = time.thread_time() + float(seconds)
    while time.thread_time() < end:
        for _ in range(20):
            heavy()
            stranger()
            light()


def in_thread():
    work(.15)


def in_child():
    work(.15)


def after_exec():
    work(.15)
    sys.exit(7)


def family():
    threads = [threading.Thread(target=in_thread) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if not os.fork():
        in_child()
        os.kill(os.getpid(), signal.SIGTERM)
    assert os.wait()[1] == signal.SIGTERM
    os.execv(sys.executable, [sys.executable, __file__, "after_exec"])


def secretive():
    libc.prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
    if not os.fork():
        work(.2)
    else:
        os.wait()


def expect(what, result, wanted, error=0):
    if result != wanted or (error and ctypes.get_errno() != error):
        print(f"{what} gave {result}, not {wanted}: {os.strerror(ctypes.get_errno())}", flush=True)
        os._exit(1)


def forever(action):
    def loop():
        while True:
            action()
    threading.Thread(target=loop, daemon=True).start()


def disturbable_calls():
    """Each follows Python code at once, and so is where a stop that comes late would find the thread."""
    size = 1 << 17
    buffer, poller = ctypes.create_string_buffer(size), select.epoll()
    reader, writer = os.pipe()
    near, far = socket.socketpair()
    no_signals, instant = ctypes.create_string_buffer(128), (ctypes.c_long * 2)(0, 20000)
    forever(lambda: os.read(reader, size))
    forever(lambda: far.sendall(far.recv(size)))
    forever(lambda: expect("another thread's epoll_wait", libc.epoll_wait(poller.fileno(), buffer, 1, 50), 0))
    return [
        lambda: expect("write", libc.write(writer, buffer, size), size),
        lambda: expect("sigtimedwait", libc.sigtimedwait(no_signals, None, instant), -1, errno.EAGAIN),
        lambda: expect("send", libc.send(near.fileno(), buffer, size, 0), size),
        lambda: expect("recv", libc.recv(near.fileno(), buffer, size, socket.MSG_WAITALL), size),
        lambda: expect("getrandom", libc.getrandom(buffer, size // 8, 0), size // 8),
    ]


def undisturbed(seconds):
    """A child floods it with a signal that it ignores, and queues another that must come once each."""
    parent, sent = os.getpid(), 200
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
    child = os.fork()
    for value in range(0 if child else sent):
        libc.sigqueue(parent, signal.SIGRTMIN, ctypes.c_void_p(value))
    while not child and os.getppid() == parent:
        os.kill(parent, signal.SIGWINCH)
        time.sleep(.001)
    if not child:
        os._exit(0)
    calls, end = disturbable_calls(), time.thread_time() + float(seconds)
    while time.thread_time() < end:
        for call in calls:
            for _ in range(10):
                heavy()
            call()
    for value in range(sent):
        info = signal.sigwaitinfo([signal.SIGRTMIN])
        expect("a queued signal", (info.si_pid, info.si_code, info.si_status), (child, -1, value))
    expect("sigpending", signal.sigpending(), set())
    print("undisturbed", flush=True)
    os._exit(0)


def job_control():
    """As a shell: each stop and continuation of a busy child is told once, and nothing else is."""
    child = os.fork()
    if not child:
        work(100)
    os.setpgid(child, child)
    for stop in [signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN] * 10:
        work(.005)
        expect("an idle wait", os.waitpid(child, os.WNOHANG | os.WUNTRACED | os.WCONTINUED), (0, 0))
        os.kill(child, stop)
        expect("a stop", os.waitpid(child, os.WUNTRACED)[1], stop << 8 | 0x7f)
        work(.002)
        with open(f"/proc/{child}/stat") as stat:
            expect("its state", stat.read().rpartition(") ")[2][0], "T")
        os.kill(child, signal.SIGCONT)
        expect("a continuation", os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]), True)
    os.kill(child, signal.SIGKILL)
    expect("its end", os.wait()[1], signal.SIGKILL)


globals()[sys.argv[1]](*sys.argv[2:])
