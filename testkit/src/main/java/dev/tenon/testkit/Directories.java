package dev.tenon.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The places where the testkit reads and keeps files. */
public final class Directories {
    private Directories() {}

    /** The root of the source tree. */
    public static Path repository() {
        String root = System.getProperty("tenon.root");
        if (root == null) {
            throw new IllegalStateException("Set the system property tenon.root to the root of Tenon's source tree.");
        }
        return Path.of(root).toAbsolutePath();
    }

    /** A directory under the source tree's {@code target}. */
    public static Path target(String name) {
        return created(repository().resolve("target").resolve(name));
    }

    /** The user's cache, where {@code scripts/test} installs MySQL. */
    static Path cache() {
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
        return created(Path.of(cache.isEmpty() ? home + "/.cache" : cache, "tenon"));
    }

    private static Path created(Path directory) {
        try {
            return Files.createDirectories(directory);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
