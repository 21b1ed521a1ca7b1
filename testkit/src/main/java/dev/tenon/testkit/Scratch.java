package dev.tenon.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A temporary directory that is removed on {@link #close}, or else when this JVM ends in any way. */
public final class Scratch implements AutoCloseable {
    // The pause lets the servers that use the directory be stopped first.
    private final Watchdog watchdog = new Watchdog("sleep 1; rm -rf -- \"$target\"");
    private final Path path;

    public Scratch(String name) {
        try {
            path = Files.createTempDirectory("tenon-" + name + "-");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        watchdog.guard(path.toString());
    }

    public Path path() {
        return path;
    }

    public Path resolve(String name) {
        return path.resolve(name);
    }

    @Override
    public void close() {
        Commands.run("rm", "-rf", "--", path.toString());
        watchdog.dismiss();
    }
}
