package dev.tenon.server;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.CoordinatorNode;
import dev.tenon.server.internal.config.AdminSettings;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.core.ServerLimits;
import java.nio.file.Path;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A single coordinator in this JVM, on loopback. It is the same server as {@code tenon.jar server}, and as durable. */
public final class TenonServer implements AutoCloseable {
    private final CoordinatorNode node;

    private TenonServer(CoordinatorNode node) {
        this.node = node;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** What to give {@code Tenon.connect}. */
    public String address() {
        return node.address().toString();
    }

    /**
     * Where the console and the admin API are, as in {@code http://127.0.0.1:7422}.
     *
     * @throws IllegalStateException unless {@link Builder#adminListen} was set
     */
    public String adminUrl() {
        String url = node.adminUrl();
        if (url == null) {
            throw new IllegalStateException("This coordinator has no admin port. Set adminListen on its builder.");
        }
        return url;
    }

    @Override
    public void close() {
        node.close();
    }

    /** Every setting has a default. */
    public static final class Builder {
        private Path dataDirectory = Path.of("tenon-data");
        private Address listen = new Address("127.0.0.1", Address.DEFAULT_PORT);
        private @Nullable AdminSettings admin;

        private Builder() {}

        /** An empty directory, or one that a coordinator has used. By default {@code ./tenon-data}. */
        public Builder dataDirectory(Path directory) {
            dataDirectory = directory;
            return this;
        }

        /** A loopback {@code host:port}; port 0 takes a free one. By default {@code 127.0.0.1:7420}. */
        public Builder listen(String address) {
            listen = Address.parse(address);
            return this;
        }

        /** Opens the console and the admin API on a loopback {@code host:port}; port 0 takes a free one. By default off. */
        public Builder adminListen(String address) {
            admin = new AdminSettings(Address.parse(address), null);
            return this;
        }

        /**
         * Returns once the coordinator takes work.
         *
         * @throws IllegalStateException if the port is busy, or the directory is locked or of a newer format
         */
        public TenonServer start() {
            // The rest of the heap is the application's.
            long quarterOfHeap = (Runtime.getRuntime().maxMemory() >> 20) / 4;
            ServerLimits limits =
                    ServerLimits.DEFAULTS.with(ServerLimits.Limit.MAX_STATE_MB, Math.toIntExact(quarterOfHeap));
            CoordinatorNode node = CoordinatorNode.start(ServerSettings.single(dataDirectory, listen, limits), admin);
            Future<?> unused = node.failure().thenAcceptAsync(failure -> {
                LoggerFactory.getLogger(TenonServer.class).error("The coordinator has stopped.", failure);
                node.close();
            });
            return new TenonServer(node);
        }
    }
}
