package dev.tenon.testkit;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A temporary directory that is removed on {@link #close}, or else when this JVM ends in any way. */
public final class Scratch implements AutoCloseable {
    private static final long ROOM_IN_MEMORY = 6L << 30;

    // The pause lets the servers that use the directory be stopped first.
    private final Watchdog watchdog = new Watchdog("sleep 1; rm -rf -- \"$target\"");
    private final Path path;

    public Scratch(String name) {
        this(Path.of(System.getProperty("java.io.tmpdir")), name);
    }

    /** In memory where the system has room for that, and otherwise on disk. */
    static Scratch fast(String name) {
        File memory = new File("/dev/shm");
        return memory.canWrite() && memory.getUsableSpace() > ROOM_IN_MEMORY
                ? new Scratch(memory.toPath(), name)
                : new Scratch(name);
    }

    private Scratch(Path parent, String name) {
        try {
            path = Files.createTempDirectory(parent, "tenon-" + name + "-");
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
