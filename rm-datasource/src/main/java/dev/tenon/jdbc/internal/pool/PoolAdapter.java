package dev.tenon.jdbc.internal.pool;

import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import dev.tenon.jdbccommon.internal.proxy.PoolWrapper;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import javax.sql.DataSource;

/** Makes up for what a pool does differently. Only Druid needs it; any other pool's connections stay as they are. */
public final class PoolAdapter extends PoolWrapper {
    private static final boolean HAS_DRUID =
            PoolAdapter.class.getResource("/com/alibaba/druid/pool/DruidPooledConnection.class") != null;

    private final DataSource pool;

    private PoolAdapter(DataSource pool) {
        super(pool);
        this.pool = pool;
    }

    /** A pool whose connections are fit for Tenon's own statements. */
    public static DataSource adapt(DataSource pool) {
        return HAS_DRUID ? new PoolAdapter(pool) : pool;
    }

    /** The pool's own connection behind an adapted one. The application's statements are made on this. */
    public static Connection original(Connection adapted) {
        return HAS_DRUID ? (Connection) Objects.requireNonNull(JdbcProxy.unproxied(adapted)) : adapted;
    }

    /** Whether the pool counts or logs the writes that Tenon sends as the application wrote them, and would miss others. */
    public static boolean watchesWrites(Connection connection) throws SQLException {
        return HAS_DRUID && DruidConnection.hasFilters(connection);
    }

    /** Lets the pool refuse an application's SQL, which Tenon is about to run in statements of its own. */
    public static void beforeCapture(Connection adapted, String sql, boolean seenByPool) throws SQLException {
        if (HAS_DRUID) {
            ((DruidConnection) Proxy.getInvocationHandler(adapted)).beforeCapture(sql, seenByPool);
        }
    }

    @Override
    public Connection getConnection() throws SQLException {
        return JdbcProxy.proxy(Connection.class, new DruidConnection(pool.getConnection()));
    }

    @Override
    public Connection getConnection(String user, String password) throws SQLException {
        return JdbcProxy.proxy(Connection.class, new DruidConnection(pool.getConnection(user, password)));
    }
}
