// Usage: java Load gaps | work SOURCE. See bench/runtimes.sh.

import java.util.Arrays;
import javax.tools.ToolProvider;

class Load {
	static long[] gaps(int frames) {
		if (frames > 1)
			return gaps(frames - 1);
		long[] found = new long[1 << 18];
		int count = 0;
		for (long last = System.nanoTime(), end = last + 2_000_000_000L; last < end && count < found.length;) {
			long now = System.nanoTime();
			if (now - last >= 1500)
				found[count++] = now - last;
			last = now;
		}
		return Arrays.copyOf(found, count);
	}

	public static void main(String[] args) {
		while (args[0].equals("work"))
			ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "classes", args[1]);
		for (long gap : gaps(30))
			System.out.println(gap);
	}
}
