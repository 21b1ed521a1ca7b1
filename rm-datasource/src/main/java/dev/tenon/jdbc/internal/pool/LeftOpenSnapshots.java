package dev.tenon.jdbc.internal.pool;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import javax.sql.PooledConnection;
import org.jspecify.annotations.Nullable;

/**
 * Tomcat JDBC, unlike the other pools, lends a connection on with its transaction open. This tells the next borrower
 * how old that transaction's snapshot may be. Thread-safe.
 */
public final class LeftOpenSnapshots {
    private final Cache<Connection, Long> sinceByDriverConnection =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    /** For a connection that is about to go back to its pool. */
    public void note(Connection borrowed, long since) {
        Connection physical = outOfAutoCommit(borrowed);
        if (physical != null) {
            sinceByDriverConnection.put(physical, since);
        }
    }

    /** For a connection that has just been borrowed. */
    public Optional<Long> take(Connection borrowed) {
        return Optional.ofNullable(outOfAutoCommit(borrowed)).map(sinceByDriverConnection.asMap()::remove);
    }

    private static @Nullable Connection outOfAutoCommit(Connection borrowed) {
        Connection original = PoolAdapter.original(borrowed);
        try {
            return original instanceof Proxy && original instanceof PooledConnection tomcat && !original.getAutoCommit()
                    ? tomcat.getConnection()
                    : null;
        } catch (SQLException broken) {
            return null;
        }
    }
}
