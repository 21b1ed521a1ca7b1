package dev.tenon.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.stream.Stream;

/**
 * How long the JIT compilers of this JVM's descendants have run, and how long they have waited for a core. Under load they
 * get little CPU, so only the waiting shows how much they have left to do.
 */
record Compilers(long ranNanos, long waitedNanos) {
    private static final Compilers NONE = new Compilers(0, 0);

    static Compilers now() {
        return ProcessHandle.current()
                .descendants()
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .flatMap(process -> Stream.ofNullable(new File("/proc/" + process.pid() + "/task").listFiles()))
                .flatMap(Arrays::stream)
                .map(Compilers::ofThread)
                .reduce(NONE, (a, b) -> new Compilers(a.ranNanos + b.ranNanos, a.waitedNanos + b.waitedNanos));
    }

    Compilers since(Compilers earlier) {
        return new Compilers(ranNanos - earlier.ranNanos, waitedNanos - earlier.waitedNanos);
    }

    private static Compilers ofThread(File thread) {
        try {
            if (!Files.readString(thread.toPath().resolve("comm")).contains("CompilerThre")) {
                return NONE;
            }
            String[] times =
                    Files.readString(thread.toPath().resolve("schedstat")).split(" ", -1);
            return new Compilers(Long.parseLong(times[0]), Long.parseLong(times[1]));
        } catch (IOException ended) {
            return NONE;
        }
    }
}
