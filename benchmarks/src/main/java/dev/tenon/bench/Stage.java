package dev.tenon.bench;

import java.util.ArrayDeque;
import java.util.Deque;

/** Owns the processes and directories of one run, and closes them in reverse order. */
final class Stage implements AutoCloseable {
    /** For every coordinator and application. One collector thread suits a small machine that many JVMs share. */
    static final String[] JVM_OPTIONS = {"-Xms2g", "-Xmx2g", "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages"};

    private final Deque<AutoCloseable> owned = new ArrayDeque<>();

    <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    @Override
    public void close() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }
}
