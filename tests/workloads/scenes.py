"""Python programs whose true profiles are known: scenes.py SECONDS SCENE...

Only heavy and its namesakes call crc32, and only light adler32, so the native leaf tells the caller.
"""
import gc
import itertools
import os
import sys
import threading
import time
import zlib

DATA = bytes(20000)
seconds = float(sys.argv[1])


def rounds():
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


def heavy():
    zlib.crc32(DATA)


def light():
    zlib.adler32(DATA)


def spin(count):
    for _ in range(count):
        sum(range(100))  # the hot line


def busy():
    spin(30)


def calm():
    spin(10)


def burn():
    for _ in rounds():
        spin(100)


def split():
    for _ in rounds():
        heavy(), light(), busy(), calm()


class Größe:
    def __init__(self):
        self.計算()

    def 計算(self):
        spin(100)


def names():
    for _ in rounds():
        Größe()


def generate():
    yield burn()


def key(_):
    return list(generate())


def callbacks():
    sorted([0], key=key)


def catch():
    try:
        yield
    except KeyError:
        yield burn()


def delegate():
    yield from catch()


def thrower(_):
    generator = delegate()
    next(generator)
    generator.throw(KeyError)


def throw():
    sorted([0], key=thrower)


async def wait_and_burn():
    await asyncio.sleep(0)
    burn()


def coroutine():
    asyncio.run(wait_and_burn())


def thread():
    worker = threading.Thread(target=burn)
    worker.start()
    worker.join()


def child():
    burn()


def fork():
    if not os.fork():
        child()
        os._exit(0)
    os.wait()


class Cycle:
    def __del__(self):
        burn()


def garbage():
    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    gc.collect()


def compilation():
    for _ in rounds():
        compile("def f(a):\n return a + 1\n" * 100, "made", "exec")


def settle():
    threading.Event().wait(0.1)


def reuse():
    """Each function runs for some microseconds, and the next gets its address."""
    addresses = set()
    for count, _ in enumerate(rounds()):
        name = ["heavy", "light"][count % 2]
        code = globals()[name].__code__
        name += f"{count % 1000:03}"
        code = code.replace(co_name=name, co_filename=name + ".py", co_firstlineno=1,
                            **{"co_qualname": name} if hasattr(code, "co_qualname") else {})
        addresses.add(id(code))
        eval(code)
        # A free-threaded build frees code only so.
        if count % 1000 == 999:
            gc.collect()
    assert len(addresses) < max(count / 2, 2)


def descend(depth):
    return descend(depth - 1) if depth else burn()


def deep():
    descend(900)


def too_deep():
    sys.setrecursionlimit(2000)
    descend(1100)


def crowd():
    """Few of many threads work, and crc32 releases the GIL."""
    done = threading.Event()
    workers = [threading.Thread(target=split) for _ in range(2)]
    idlers = [threading.Thread(target=done.wait) for _ in range(300)]
    for each in itertools.chain(idlers[:150], workers, idlers[150:]):
        each.start()
    for each in workers:
        each.join()
    done.set()


def nap():
    time.sleep(seconds)


def subinterpreter():
    import _interpreters
    assert not _interpreters.exec(_interpreters.create(), f"""if True:
        import time
        def inner(end):
            while time.thread_time() < end:
                sum(range(10000))
        inner(time.thread_time() + {seconds})""")


if "coroutine" in sys.argv:
    import asyncio
for scene in sys.argv[2:]:
    globals()[scene]()
