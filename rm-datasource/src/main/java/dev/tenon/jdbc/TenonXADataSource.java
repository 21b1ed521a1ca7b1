package dev.tenon.jdbc;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.internal.pool.PoolAdapter;
import dev.tenon.jdbc.internal.xa.XaPool;
import dev.tenon.jdbc.internal.xa.XaResource;
import dev.tenon.jdbccommon.internal.proxy.PoolWrapper;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import javax.sql.DataSource;
import javax.sql.XADataSource;

/**
 * A {@link DataSource} whose work in a global transaction is an XA branch: uncommitted, and locked by the database,
 * until the global transaction has ended. So any SQL will do, stored procedures and triggers included. For MySQL,
 * MariaDB and PostgreSQL. Outside a global transaction it only delegates. Thread-safe.
 *
 * <p>Use its connections as any others. A local commit keeps the work for the global one, and a local rollback drops
 * it. The rows become visible to others in phase two, shortly after the global commit has returned.
 */
public final class TenonXADataSource extends PoolWrapper implements AutoCloseable {
    private final XaResource resource;
    private final Runnable poolCloser;

    private TenonXADataSource(Builder builder, Runnable poolCloser) {
        super(builder.pool);
        this.poolCloser = poolCloser;
        resource =
                new XaResource(Client.of(builder.tenon), builder.name, PoolAdapter.adapt(builder.pool), builder.ready);
    }

    /**
     * Wraps an ordinary pool. It needs neither the database nor a coordinator to be up.
     *
     * @param name the resource's name: the same in every instance that uses this database in XA mode, and for nothing
     *     else
     */
    public static TenonXADataSource wrap(Tenon tenon, String name, DataSource pool) {
        return builder(tenon, name, pool).build();
    }

    /** Like {@link #wrap}, with settings. */
    public static Builder builder(Tenon tenon, String name, DataSource pool) {
        return new Builder(tenon, name, pool);
    }

    /**
     * Like {@link #wrap}, over a pool of its own. HikariCP must be on the class path.
     *
     * @param poolSize the most connections, one of which is kept for phase two
     */
    public static TenonXADataSource pooled(Tenon tenon, String name, XADataSource source, int poolSize) {
        if (poolSize < 1) {
            throw new IllegalArgumentException("The poolSize must be at least 1, but is " + poolSize + ".");
        }
        XaPool pool = XaPool.open(name, Objects.requireNonNull(source, "source"), poolSize);
        return new TenonXADataSource(builder(tenon, name, pool.connections()), pool.closer());
    }

    @Override
    public Connection getConnection() throws SQLException {
        return resource.getConnection();
    }

    /** Not supported: phase two could not finish another account's branches. */
    @Override
    public Connection getConnection(String user, String password) throws SQLException {
        throw new SQLFeatureNotSupportedException(
                "XA mode works as the pool's own account. Wrap a pool for each account, under its own name.");
    }

    /**
     * Finishes the phase-two work that is due, for a few seconds at most, and rolls back branches that are not yet
     * prepared. A pool that was given to it stays open.
     */
    @Override
    public void close() {
        resource.close();
        poolCloser.run();
    }

    @Override
    public String toString() {
        return "TenonXADataSource '" + resource.name() + "'";
    }

    /** The settings of a {@link TenonXADataSource}. */
    public static final class Builder {
        private final Tenon tenon;
        private final String name;
        private final DataSource pool;
        private CompletionStage<?> ready = CompletableFuture.completedFuture(true);

        private Builder(Tenon tenon, String name, DataSource pool) {
            requireBare(pool);
            this.tenon = Objects.requireNonNull(tenon, "tenon");
            this.name = Objects.requireNonNull(name, "name");
            this.pool = Objects.requireNonNull(pool, "pool");
        }

        /** As {@link TenonDataSource.Builder#startWhen}. */
        public Builder startWhen(CompletionStage<?> ready) {
            this.ready = Objects.requireNonNull(ready, "ready");
            return this;
        }

        /** Starts to serve the resource's phase two. */
        public TenonXADataSource build() {
            return new TenonXADataSource(this, () -> {});
        }
    }
}
