package dev.tenon.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** Finds installed programs. {@code scripts/test} looks in the same places. */
final class Programs {
    private Programs() {}

    static final class MissingException extends IllegalStateException {
        MissingException(String program, String installLine) {
            super(program + " is not installed. Install it with: " + installLine);
        }
    }

    static Stream<Path> searchPath() {
        return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .map(Path::of);
    }

    static Path find(String program, Stream<Path> directories, String installLine) {
        return directories
                .map(directory -> directory.resolve(program))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(() -> new MissingException(program, installLine));
    }

    /** Skips the calling test if a program is missing. With {@code CI=true} that is a failure. */
    static <T> T orSkip(Supplier<T> search) {
        try {
            return search.get();
        } catch (MissingException missing) {
            if ("true".equalsIgnoreCase(System.getenv("CI"))) {
                throw missing;
            }
            throw new TestAbortedException(missing.getMessage(), missing);
        }
    }

    static boolean runningAsRoot() {
        return "root".equals(System.getProperty("user.name"));
    }
}
