package dev.tenon.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Stream;

/** Watches the JIT compilers of this JVM's descendants. While they work, a level rate is no sign of a warm process. */
final class Compilers {
    private Compilers() {}

    /** The CPU time that they have used so far. */
    static Duration used() {
        return Duration.ofNanos(ProcessHandle.current()
                .descendants()
                .flatMap(process -> Stream.ofNullable(new File("/proc/" + process.pid() + "/task").listFiles()))
                .flatMap(Arrays::stream)
                .mapToLong(Compilers::nanosIfCompiler)
                .sum());
    }

    private static long nanosIfCompiler(File thread) {
        try {
            return Files.readString(thread.toPath().resolve("comm")).contains("CompilerThre")
                    ? Long.parseLong(Files.readString(thread.toPath().resolve("schedstat"))
                            .split(" ", -1)[0])
                    : 0;
        } catch (IOException ended) {
            return 0;
        }
    }
}
