package dev.tenon.server.cli;

import java.io.ObjectInputFilter;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Settings for the whole JVM, which only tenon.jar may make: an embedded server leaves its host's alone. */
final class ProcessSetup {
    private static final String LOGGER = "org.slf4j.simpleLogger.";

    /** gRPC logs through the JDK, which forgets the level of a logger that nothing holds. */
    private static final Logger GRPC = Logger.getLogger("org.apache.ratis.thirdparty.io.grpc");

    private ProcessSetup() {}

    /** Call it before anything logs. A {@code -D} flag wins over each of these. */
    static void apply() {
        Map.of(
                        "showDateTime", "true",
                        "dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
                        "showThreadName", "false",
                        "showShortLogName", "true",
                        // Ratis logs a stack trace for every failed heartbeat while a peer is down.
                        "log.org.apache.ratis", "error",
                        "log.io.netty", "warn")
                .forEach((key, value) -> System.getProperties().putIfAbsent(LOGGER + key, value));
        if (Runtime.getRuntime().availableProcessors() <= 2) {
            // With a smaller common pool, the JDK starts a thread for each task, and a follower has one for each entry.
            System.getProperties().putIfAbsent("java.util.concurrent.ForkJoinPool.common.parallelism", "2");
        }
        if (GRPC.getLevel() == null) {
            GRPC.setLevel(Level.WARNING);
        }
        if (ObjectInputFilter.Config.getSerialFilter() == null) {
            ObjectInputFilter.Config.setSerialFilter(ProcessSetup::onlyExceptions);
        }
    }

    /** Ratis sends exceptions between peers in Java's serial form. Nothing else has any reason to be read that way. */
    private static ObjectInputFilter.Status onlyExceptions(ObjectInputFilter.FilterInfo info) {
        Class<?> type = info.serialClass();
        boolean allowed = type == null
                || type.isArray()
                || Throwable.class.isAssignableFrom(type)
                || type == StackTraceElement.class
                || type.getName().equals("java.util.ArrayList")
                || type.getName().equals("java.util.Collections$EmptyList");
        return allowed && info.depth() <= 32 && info.arrayLength() <= 10_000
                ? ObjectInputFilter.Status.ALLOWED
                : ObjectInputFilter.Status.REJECTED;
    }
}
