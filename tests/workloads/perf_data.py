"""Writes recordings that this machine's perf cannot: perf_data.py SCENE [TRAIT[=VALUE]...] >FILE

Traits: big (endian), pipe, attr=BYTES, rich (every field of a sample), no_id_all, no_time, nameless,
trace (hardware traces between the samples), killed, machine=NAME, newer (a field that is unknown).
"""
import struct
import sys

(IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP) = (1 << bit for bit in range(22))
KERNEL, USER, GUEST = 1, 2, 4
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
TEXT, MODULE = 0xffffffff81000000, 0xffffffffc0000000
SECOND = 10**9

traits = dict((word.split("=", 1) + [True])[:2] for word in sys.argv[2:])
order = ">" if "big" in traits else "<"
attr_size = int(traits.get("attr", 128))
fields = IP | TID | ID | (0 if "no_time" in traits else TIME | PERIOD)
if "rich" in traits:
    fields = (CGROUP << 1) - 1 & ~(READ | AUX)
if "newer" in traits:
    fields |= 1 << 40
options = {"branch_type": 1 << 17 | 8, "regs": 0xff0fff}
events, records, build_ids, features = [], [], [], {}


def pack(form, *values):
    return struct.pack(order + form, *values)


def words(*values):
    return pack(f"{len(values)}Q", *values)


def padded(text, unit=8):
    return text.encode() + bytes(unit - len(text) % unit)


def string(text):
    return pack("I", len(padded(text))) + padded(text)


def record(kind, misc, body):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def event(name, kind=0, config=0):
    """Returns its id."""
    bit = 18  # sample_id_all
    flags = 0 if "no_id_all" in traits else 1 << (63 - bit if order == ">" else bit)
    attr = pack("IIQQQQQ24xQQIiQ", kind, attr_size, config, 1000, fields, 0, flags,
                options["branch_type"] if fields & BRANCHES else 0, options["regs"] if fields & REGS else 0,
                64 if fields & STACK else 0, 0, 3 if fields & REGS_INTR else 0)
    events.append((name, kind, config, attr.ljust(attr_size, b"\0")[:attr_size]))
    return len(events)


def chosen(*parts):
    return b"".join(value for field, value in parts if fields & field)


def sideband(kind, misc, body, time=0, pid=0, tid=None):
    trailer = chosen((TID, pack("II", pid, tid or pid)), (TIME, words(time)), (ID, words(1)), (STREAM_ID, words(1)),
                     (CPU, words(0)), (IDENTIFIER, words(1)))
    records.append(record(kind, misc, body + (b"" if "no_id_all" in traits else trailer)))


def mapping(pid, start, length, path, offset=0, time=0, misc=USER):
    sideband(1, misc, pack("iiQQQ", pid, max(pid, 0), start, length, offset) + padded(path), time)


def kernel(start=TEXT, anchor="_text"):
    mapping(-1, start, 32 << 20, "[kernel.kallsyms]" + anchor, start, misc=KERNEL)


def process(pid, name, path, start=0x400000, length=0x1000, time=0):
    sideband(3, 0, pack("II", pid, pid) + padded(name), time)
    mapping(pid, start, length, path, time=time)


def sample(ident, mode, pid, ip, time, chain=(), branches=((1, 2, 0),), regs=(), stack=bytes(64),
           tid=None, period=1000, raw=bytes(12), address=7, latency=5, source=6):
    regs = regs or [0] * bin(options["regs"]).count("1")
    records.append(record(9, mode, chosen(
        (IDENTIFIER, words(ident)), (IP, words(ip)), (TID, pack("II", pid, tid or pid)), (TIME, words(time)),
        (ADDR, words(address)), (ID, words(ident)), (STREAM_ID, words(ident)), (CPU, pack("II", 1, 0)),
        (PERIOD, words(period)), (CHAIN, words(len(chain), *chain)), (RAW, pack("I", len(raw)) + raw),
        (BRANCHES, words(len(branches), 0, *sum(branches, ()))), (REGS, words(2, *regs)),
        (STACK, words(len(stack)) + stack + words(len(stack))), (WEIGHT, words(latency)), (DATA_SRC, words(source)),
        (TRANSACTION, words(0)), (REGS_INTR, words(2, 8, 9)), (PHYS_ADDR, words(10)), (CGROUP, words(77)))))
    if "trace" in traits:
        # What follows the record looks like a sample, and is none.
        records.append(record(71, 0, words(len(records[-1]), 0, 0) + bytes(16)) + records[-1])


def build_id(path, digits, mode=USER):
    return record(67, mode, pack("i", -1) + bytes.fromhex(digits).ljust(24, b"\0") + padded(path) + bytes(4))


def tracing_data():
    formats = [f"name: {name.split(':')[1]}\nID: {config}\nformat:\n".encode()
               for name, kind, config, _ in events if kind == 2]
    data = (b"\x17\x08Dtracing0.5\0" + pack("BBI", order == ">", 8, 4096) + b"header_page\0" + words(0) +
            b"header_event\0" + words(0) + pack("II", 0, 1) + b"made\0" + pack("I", len(formats)) +
            b"".join(words(len(text)) + text for text in formats) + bytes(8))
    return data + bytes(-len(data) % 8)


def pipe_form():
    head = [record(64, 0, attr + words(index + 1)) for index, (*_, attr) in enumerate(events)]
    head += [record(80, 0, words(number) + body) for number, body in features.items()]
    if any(kind == 2 for _, kind, _, _ in events):
        head.append(record(66, 0, pack("II", len(tracing_data()), 0)) + tracing_data())
    return words(0x32454c4946524550, 16) + b"".join(head + build_ids + records)


def file_form():
    if build_ids:
        features[2] = b"".join(build_ids)
    ids = words(*range(1, len(events) + 1))
    attrs = b"".join(attr + words(104 + 8 * index, 8) for index, (*_, attr) in enumerate(events))
    data, data_at = b"".join(records), 104 + len(ids) + len(attrs)
    table, bodies = b"", b""
    for _, body in sorted(features.items()):
        table += words(data_at + len(data) + 16 * len(features) + len(bodies), len(body))
        bodies += body
    head = words(0x32454c4946524550, 104, attr_size + 16, 104 + len(ids), len(attrs), data_at,
                 0 if "killed" in traits else len(data), 0, 0, sum(1 << number for number in features), 0, 0, 0)
    return head + ids + attrs + data + (b"" if "killed" in traits else table + bodies)


def mixed():
    """Two events in two programs, one of which is replaced; the kernel, a module, a guest and nowhere."""
    cycles, faults = event("cycles"), event("page-faults", 1, 2)
    kernel()
    mapping(-1, MODULE, 0x1000, "/lib/modules/1.0/snd-pcm.ko.xz", misc=KERNEL)
    process(10, "first", "/nowhere/first")
    if fields & CGROUP:
        sideband(19, 0, words(77) + padded("/made/up"))
    for index, (ident, mode, ip) in enumerate([(cycles, USER, 0x400010)] * 3 + [(faults, USER, 0x400020)] * 2 + [
            (cycles, KERNEL, TEXT + 5), (cycles, KERNEL, MODULE + 5), (cycles, USER, 0x900000), (cycles, GUEST, TEXT)]):
        sample(ident, mode, 10, ip, SECOND + index)
    late = "no_id_all" not in traits and "no_time" not in traits
    if not late:
        mapping(10, 0x400000, 0x1000, "/nowhere/second", time=2 * SECOND)
    for index in range(4):
        sample(cycles, USER, 10, 0x400010, 3 * SECOND + index)
    if late:  # as from another CPU's ring
        mapping(10, 0x400000, 0x1000, "/nowhere/second", time=2 * SECOND)


def many():
    """Tracepoint N of 150 has N samples."""
    idents = [event(f"made:point{number}", 2, number) for number in range(1, 151)]
    process(10, "first", "/nowhere/first")
    for ident in idents:
        for index in range(ident):
            sample(ident, USER, 10, 0x400010, SECOND + ident * 1000 + index)


def hours():
    """A sample a minute, from 2020-01-01 00:00:30 UTC, for two hours."""
    ident = event("cycles")
    features[29] = pack("II", 1, 1) + words(1577836800 * SECOND, 1000 * SECOND)
    process(10, "first", "/nowhere/first")
    for minute in range(120):
        sample(ident, USER, 10, 0x400010, (1030 + 60 * minute) * SECOND)
        records.append(record(68, 0, b""))


def flawed():
    """Three good samples, one of no event, one too short, loss, throttling and a list of mappings cut short."""
    ident, _ = event("cycles"), event("cycles")
    process(10, "first", "/nowhere/first")
    mapping(10, 0x500000, 0x1000, "/nowhere/last", misc=USER | 1 << 12)
    for index in range(3):
        sample(ident, USER, 10, 0x400010, SECOND + index)
    sample(99, USER, 10, 0x400010, SECOND + 4)
    records.append(record(9, USER, words(1)))
    sideband(2, 0, words(ident, 40), SECOND + 5)
    sideband(13, 0, words(2), SECOND + 6)
    sideband(5, 0, words(SECOND + 7, ident, ident), SECOND + 7)
    records.append(record(4000, 0, words(1)))


def in_kernel():
    """A sample at=ADDRESS in the kernel id=BUILD_ID, whose _text is at text=ADDRESS."""
    ident = event("cycles")
    kernel(int(traits["text"], 0))
    if "id" in traits:
        build_ids.append(build_id("[kernel.kallsyms]", traits["id"], KERNEL))
    sample(ident, KERNEL, 10, int(traits["at"], 0), SECOND)


def in_module():
    """A sample 0x48 bytes into the module snd_pcm, whose build is id=BUILD_ID, of kernel_id=BUILD_ID."""
    ident, path = event("cycles"), "/lib/modules/1.0/snd-pcm.ko"
    kernel()
    mapping(-1, MODULE, 0x1000, path, misc=KERNEL)
    build_ids.extend([build_id("[kernel.kallsyms]", traits["kernel_id"], KERNEL), build_id(path, traits["id"], KERNEL)])
    sample(ident, KERNEL, 10, MODULE + 0x48, SECOND)


def in_program(extra, **details):
    """In path=FILE, which has id=BUILD_ID and is mapped whole at 0x400000. The ID comes after the mapping."""
    global fields
    fields |= extra
    ident = event("cycles")
    process(10, "first", traits["path"], length=1 << 24, time=1)
    if "pipe" in traits:
        records.extend([record(68, 0, b"")] * 2 + [build_id(traits["path"], traits["id"])])
    else:
        build_ids.append(build_id(traits["path"], traits["id"]))
    sample(ident, USER, 10, place("leaf"), SECOND, **details)


def place(trait):
    return 0x400000 + int(traits[trait], 0)


def calls():
    """The processor's record of calls: outer=OFFSET called middle=OFFSET, which called leaf=OFFSET."""
    options["branch_type"] = 1 << 17 | 1 << 11 | 1
    in_program(CHAIN | BRANCHES, chain=(IN_USER, place("leaf")),
               branches=((place("middle"), place("leaf"), 0), (place("outer"), place("middle"), 0)))


def burst():
    """200 samples at leaf=OFFSET, over two seconds."""
    in_program(0)
    for index in range(1, 200):
        sample(1, USER, 10, place("leaf"), SECOND + index * SECOND // 100)


def arm_stack():
    """At leaf=OFFSET on aarch64, to return to middle=OFFSET, whose frame of 16 bytes returns to outer=OFFSET."""
    options["regs"] = (1 << 33) - 1
    in_program(REGS | STACK, regs=[0] * 30 + [place("middle"), 0x7000, place("leaf")],
               stack=words(0, place("outer")))


def task(kind, pid, tid, time):
    """A thread of the process begins (7) or ends (4)."""
    sideband(kind, 0, pack("IIIIQ", pid, pid, tid, pid, time), time, pid, tid)


def three_functions():
    """Process 10 runs path=FILE of id=BUILD_ID, and has the thread 11. Returns leaf=, middle= and outer=OFFSET."""
    build_ids.append(build_id(traits["path"], traits["id"]))
    process(10, "first", traits["path"], length=1 << 24, time=1)
    task(7, 10, 11, 2)
    return place("leaf"), place("middle"), place("outer")


def memory():
    """Threads 10 and 11 load and store at table=ADDRESS and counters=ADDRESS of the program, and in a file."""
    global fields
    fields |= ADDR | WEIGHT | DATA_SRC
    loads, stores = event("loads", 4, 0x1cd), event("stores", 4, 0x2cd)
    leaf, middle, _ = three_functions()
    table, counters = int(traits["table"], 0), int(traits["counters"], 0)
    mapping(10, 0x7000000, 0x10000, "/nowhere/file", time=3, misc=USER | 1 << 13)
    load, store, hit, miss, hitm = 2, 4, 2 << 5, 4 << 5, 16 << 19
    l1, l3, ram, remote_ram = 8 << 5, 64 << 5, 128 << 5, 13 << 33 | 1 << 37
    times = iter(range(SECOND, 2 * SECOND, 1000))
    for count, ident, ip, tid, address, latency, source in [
            (40, loads, leaf, 10, table + 8, 4, load | hit | l1),
            (10, loads, middle, 10, table + 640, 204, load | hit | ram),
            (6, loads, leaf, 11, counters + 8, 900, load | hit | l3 | hitm),
            (3, loads, leaf, 10, 0x7000010, 300, load | hit | remote_ram), (2, loads, leaf, 10, 0, 0, 0),
            (1, loads, leaf, 10, 0x9000000, 7, load | hit | l1),
            (20, stores, leaf, 10, counters, 0, store | hit | l1),
            (15, stores, leaf, 11, counters + 8, 0, store | miss | l1),
            (30, stores, middle, 10, table + 8, 0, store | hit | l1),
            (5, stores, middle, 11, table + 64, 0, store | hit | l1)]:
        for _ in range(count):
            sample(ident, USER, 10, ip, next(times), tid=tid, address=address, latency=latency, source=source)


def loop():
    """100 samples whose branches are the last 32 of steps=FROM:TO:MISPREDICTED,..., repeated. Trait: calls (only)."""
    global fields
    fields |= BRANCHES
    options["branch_type"] = 1 << 17 | (16 if "calls" in traits else 8)
    ident = event("cycles")
    leaf, _, _ = three_functions()
    steps = [[int(part, 0) for part in step.split(":")] for step in traits["steps"].split(",")]
    flags = (2 ** 62, 2 ** 63) if order == ">" else (2, 1)
    for index in range(100):
        last = [steps[(index - back) % len(steps)] for back in range(32)]
        sample(ident, USER, 10, leaf, SECOND + index * SECOND // 100,
               branches=[(start, to, flags[missed]) for start, to, missed in last] + [(0, 0, 0)])


def off_cpu():
    """Thread 11 waits 3 s in leaf, and brief times that add up to 1 s in middle. Its process ends long before perf.

    Traits: old (no raw data), exchanged (the ids of the long wait), longer (raw data of an unknown form).
    """
    global fields
    fields = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | (CHAIN if "old" in traits else RAW)
    ident = event("offcpu-time", 1, 10)
    callers = three_functions()

    def wait(mode, ids, time, period, frames):
        chain = (IN_USER, *frames)
        if "old" in traits:
            sample(ident, USER, 10, frames[0], time, chain, tid=11, period=period)
            return
        raw = words(ids[1] << 32 | ids[0], period, len(chain), *chain, 0) + bytes(12 if "longer" in traits else 4)
        sample(ident, mode, 0, TEXT if mode == KERNEL else 0, time, period=int(mode == KERNEL), raw=raw)

    wait(KERNEL, (11, 10) if "exchanged" in traits else (10, 11), 4 * SECOND, 3 * SECOND, callers)
    task(4, 10, 11, 5 * SECOND)
    task(4, 10, 10, 5 * SECOND)
    process(20, "later", "/nowhere/later", time=500 * SECOND)
    wait(USER, (10, 11), 2**64 - 2**32, SECOND, callers[1:])


def deferred():
    """Four samples in the kernel below leaf, one in middle, and three whose callers never come."""
    global fields
    fields |= CHAIN
    ident = event("cycles")
    kernel()
    callers = three_functions()
    times = iter(range(SECOND, 1000 * SECOND, SECOND))

    def in_call(tid, cookie):
        sample(ident, KERNEL, 10, TEXT, next(times), (IN_KERNEL, TEXT, DEFERRED, cookie), tid=tid)

    def leave(tid, cookie, frames):
        sideband(22, USER, words(cookie, len(frames), *frames), next(times), 10, tid)

    in_call(10, 1)  # its record is lost
    for _ in range(3):
        in_call(10, 2)
    sample(ident, USER, 10, callers[1], next(times), (DEFERRED, 3), tid=11)
    leave(11, 3, callers[1:])
    records.extend([record(68, 0, b"")] * 3)
    leave(10, 2, callers)
    leave(10, 2, callers)  # each event gets one
    in_call(10, 2)  # on the way out
    process(20, "first", "/nowhere/first")
    sample(ident, KERNEL, 20, TEXT, next(times), (IN_KERNEL, TEXT, DEFERRED, 4))  # the recording ends first
    in_call(10, 5)  # in exec, which returns to another program
    sideband(3, 1 << 13, pack("II", 10, 10) + padded("first"), next(times), 10)
    leave(10, 5, callers[2:])


globals()[sys.argv[1]]()
if "nameless" not in traits:
    features.update({3: string("elsewhere"), 4: string("1.0"), 6: string(traits.get("machine", "x86_64"))})
    features[12] = pack("II", len(events), attr_size) + b"".join(
        attr + pack("I", 1) + string(name) + words(index + 1) for index, (name, _, _, attr) in enumerate(events))
sys.stdout.buffer.write(pipe_form() if "pipe" in traits else file_form())
