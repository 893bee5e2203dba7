import java.io.InputStream;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

/** Frames MILLISECONDS SCENE...: runs each scene for so much CPU time. Tests find lines by their marks. */
public class Frames {
	static volatile long sink;

	static long leaf(long x) {
		for (int i = 0; i < 300; i++)
			x ^= x * 31 >>> 7; // mark: leaf
		return x;
	}

	static long inner(long x) {
		return leaf(x) + 1; // mark: inner
	}

	static long heavy(long x) {
		return inner(inner(inner(x))); // mark: heavy
	}

	static long light(long x) {
		return inner(x); // mark: light
	}

	static void calls() {
		for (int i = 0; i < 100; i++)
			sink = light(heavy(i));
	}

	/* Nearly all of its time is in prologues, epilogues and the stubs of virtual calls. */
	interface Step {
		long next(int depth);
	}

	static final Step[] steps = { depth -> ping(depth), depth -> ping(depth) + 1, depth -> ping(depth) + 2 };

	static long ping(int depth) {
		return depth == 0 ? 1 : pong(depth - 1) + pong(depth / 2);
	}

	static long pong(int depth) {
		return steps[depth % 3].next(depth);
	}

	static final byte[] data = new byte[1 << 14];

	static void intrinsics() throws Exception {
		CRC32 crc = new CRC32();

		for (String digest : new String[] { "MD5", "SHA-1", "SHA-256", "SHA-512" })
			sink += MessageDigest.getInstance(digest).digest(data)[0];
		crc.update(data.clone());
		sink += BigInteger.valueOf(crc.getValue()).pow(200).bitLength() + Math.sin(sink);
	}

	static void jni() {
		Deflater deflater = new Deflater();

		deflater.setInput(data);
		deflater.finish();
		sink += deflater.deflate(new byte[1000]);
		deflater.end();
	}

	static void fail(int depth) {
		if (depth == 0)
			throw new IllegalStateException();
		fail(depth - 1);
	}

	static void exceptions() {
		try {
			fail(10);
		} catch (IllegalStateException e) {
			sink++;
		}
	}

	/* The JVM itself runs an initializer. */
	static class Initialized {
		static long milliseconds = Long.getLong("milliseconds");

		static {
			repeat(milliseconds, "calls");
		}
	}

	/* As the system's class loader, it is made while the JVM starts. */
	public static class Early extends ClassLoader {
		public Early(ClassLoader parent) {
			super(parent);
			repeat(1000, "calls");
		}
	}

	/* Each copy is called by the method with its own digit, and has that in its method's name. */
	public static class Copy implements LongUnaryOperator {
		static long work_0(long x) {
			for (int i = 0; i < 2000; i++)
				x ^= x * 31 >>> 7;
			return x;
		}

		public long applyAsLong(long x) {
			return work_0(x);
		}
	}

	static class Loader extends ClassLoader {
		LongUnaryOperator load(int digit) throws Exception {
			try (InputStream file = Frames.class.getResourceAsStream("Frames$Copy.class")) {
				byte[] code = new String(file.readAllBytes(), "ISO-8859-1").replace("work_0", "work_" + digit).getBytes("ISO-8859-1");

				return (LongUnaryOperator)defineClass(null, code, 0, code.length).getConstructor().newInstance();
			}
		}
	}

	static void use(int digit) throws Exception {
		LongUnaryOperator copy = new Loader().load(digit);

		for (int i = 0; i < 3000; i++)
			sink = copy.applyAsLong(i);
	}

	static void call_1() throws Exception {
		use(1);
	}

	static void call_2() throws Exception {
		use(2);
	}

	static void reuse() throws Exception {
		call_1();
		System.gc();
		call_2();
		System.gc();
	}

	/* The code that called `change` took for granted that there is one kind of shape. */
	static class Shape {
		long sides() {
			return 1;
		}
	}

	static class Square extends Shape {
		long sides() {
			return 4;
		}
	}

	static Shape shape = new Shape();

	static void change(long milliseconds) {
		if (milliseconds > 0) {
			shape = new Square();
			repeat(milliseconds, "calls");
		}
	}

	static void deoptimized(long milliseconds) {
		sink += shape.sides();
		change(milliseconds); // mark: deoptimized
		sink += shape.sides();
	}

	static void once(String scene) throws Exception {
		switch (scene) {
		case "calls": calls(); break;
		case "small": sink = ping(40); break;
		case "intrinsics": intrinsics(); break;
		case "jni": jni(); break;
		case "exceptions": exceptions(); break;
		case "reuse": reuse(); break;
		case "garbage": sink += new long[1 << 16].length; System.gc(); break;
		default: throw new IllegalArgumentException(scene);
		}
	}

	static long cpuMilliseconds() {
		return ProcessHandle.current().info().totalCpuDuration().get().toMillis();
	}

	public static void repeat(long milliseconds, String scene) {
		try {
			for (long end = cpuMilliseconds() + milliseconds; cpuMilliseconds() < end;)
				for (long pause = System.nanoTime() + 30_000_000; System.nanoTime() < pause;)
					once(scene);
		} catch (Exception e) {
			throw new IllegalStateException(e);
		}
	}

	static void virtual(long milliseconds) throws Exception {
		ExecutorService threads = (ExecutorService)Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);

		threads.submit(() -> {
			repeat(milliseconds, "calls");
			Thread.yield();
			repeat(milliseconds, "small");
		}).get();
	}

	static void play(long milliseconds, String scene) throws Exception {
		switch (scene) {
		case "initializer":
			System.setProperty("milliseconds", Long.toString(milliseconds));
			sink += Initialized.milliseconds;
			break;
		case "deoptimized":
			for (int i = 0; i < 20000; i++)
				deoptimized(0);
			deoptimized(milliseconds);
			break;
		case "virtual": virtual(milliseconds); break;
		case "sleep": Thread.sleep(milliseconds); break;
		default: repeat(milliseconds, scene);
		}
	}

	public static void main(String[] args) throws Exception {
		System.out.println(ProcessHandle.current().pid());
		for (int i = 1; i < args.length; i++)
			play(Long.parseLong(args[0]), args[i]);
	}
}
