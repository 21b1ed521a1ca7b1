package dev.tenon.testkit;

import dev.tenon.server.TenonServer;

/** A coordinator in this JVM, on its own port and data directory. */
public final class InProcessCoordinator implements AutoCloseable {
    private final Scratch data = new Scratch("coordinator");
    private final int port = Ports.free();
    private volatile TenonServer server = launch();

    private InProcessCoordinator() {}

    public static InProcessCoordinator start() {
        return new InProcessCoordinator();
    }

    private TenonServer launch() {
        return TenonServer.builder()
                .dataDirectory(data.path())
                .listen(address())
                .adminListen(Ports.HOST + ":0")
                .start();
    }

    public int port() {
        return port;
    }

    public String address() {
        return Ports.HOST + ":" + port;
    }

    public TenonServer server() {
        return server;
    }

    public Operator operator() {
        return new Operator(server);
    }

    /** Stops cleanly and keeps the data; {@link CoordinatorProcess} can be killed. */
    public void stop() {
        server.close();
    }

    /** Stops the server if it still runs, and starts it on the same port and data. */
    public void restart() {
        stop();
        server = launch();
    }

    @Override
    public void close() {
        stop();
        data.close();
    }
}
