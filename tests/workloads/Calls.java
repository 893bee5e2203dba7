/** With an argument it recurses. Else main calls top, which calls mid, which calls leaf. */
public class Calls {
	static volatile long sink;

	static void leaf() {
		for (int i = 0; i < 1000; i++)
			sink++;
	}

	static void mid() {
		leaf();
		sink++;
	}

	static void top() {
		for (int i = 0; i < 100; i++)
			mid();
	}

	static long fib(int n) {
		return n < 2 ? n : fib(n - 1) + fib(n - 2);
	}

	public static void main(String[] args) {
		for (int i = 0; i < 300; i++) {
			if (args.length > 0)
				sink += fib(27);
			else
				top();
		}
		System.out.println(ProcessHandle.current().pid());
	}
}
