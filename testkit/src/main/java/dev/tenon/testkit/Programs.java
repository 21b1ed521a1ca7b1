package dev.tenon.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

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

    static boolean runningAsRoot() {
        return "root".equals(System.getProperty("user.name"));
    }
}
