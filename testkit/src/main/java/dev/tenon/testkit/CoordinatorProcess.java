package dev.tenon.testkit;

import java.nio.file.Path;

/** A coordinator in a child JVM on this JVM's class path, with its own port and data directory. */
public final class CoordinatorProcess implements AutoCloseable {
    private static final String READY = "Tenon is listening on";

    private final Scratch data = new Scratch("coordinator");
    private final int port = Ports.freeRange(3);
    private final ChildProcess process;

    private CoordinatorProcess(String... flags) {
        process = ChildJvm.of("dev.tenon.server.cli.Main")
                .options("-Xmx512m")
                .arguments("server", "--data", data.path().toString(), "--listen", address())
                .arguments(flags)
                .start("coordinator");
        process.awaitLine(READY);
    }

    /** Starts {@code server} with these further flags, and waits until it is ready. */
    public static CoordinatorProcess start(String... flags) {
        return new CoordinatorProcess(flags);
    }

    public int port() {
        return port;
    }

    public String address() {
        return Ports.HOST + ":" + port;
    }

    public String adminUrl() {
        return adminUrl(port);
    }

    /** Where a server opens its admin port unless told otherwise. */
    public static String adminUrl(int clientPort) {
        return "http://" + Ports.HOST + ":" + (clientPort + 2);
    }

    public Path dataDirectory() {
        return data.path();
    }

    /** To pause, resume or terminate it, or to read its output. */
    public ChildProcess process() {
        return process;
    }

    /** {@code kill -9}. */
    public void kill() {
        process.kill();
    }

    /** Kills it if it still runs, starts it on the same port and data, and waits until it is ready. */
    public void restart() {
        process.restart();
        process.awaitLine(READY);
    }

    @Override
    public void close() {
        process.close();
        data.close();
    }
}
