package dev.tenon.jdbc.internal.pool;

import com.alibaba.druid.filter.Filter;
import com.alibaba.druid.filter.encoding.EncodingConvertFilter;
import com.alibaba.druid.pool.DruidAbstractDataSource;
import com.alibaba.druid.pool.DruidPooledConnection;
import com.alibaba.druid.wall.WallConfig;
import com.alibaba.druid.wall.WallFilter;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import dev.tenon.jdbccommon.internal.proxy.StatementFactory;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Sends Tenon's own SQL past Druid's filters. The wall filter would refuse much of it, and the stat filter would log an
 * error for each text that it cannot parse. The application's SQL is still shown to both.
 *
 * <p>The connection may be another pool's. That is found out at the first need, since asking opens a lazy connection.
 */
final class DruidConnection extends JdbcProxy<Connection> {
    private boolean asked;
    private @Nullable DruidPooledConnection druid;
    private String applicationSql = "";

    DruidConnection(Connection borrowed) {
        super(borrowed);
    }

    static boolean hasFilters(Connection connection) throws SQLException {
        return connection.isWrapperFor(DruidPooledConnection.class)
                && !connection
                        .unwrap(DruidPooledConnection.class)
                        .getConnectionHolder()
                        .getDataSource()
                        .getProxyFilters()
                        .isEmpty();
    }

    void beforeCapture(String sql, boolean seenByPool) throws SQLException {
        DruidPooledConnection pooled = druid();
        if (pooled == null) {
            return;
        }
        if (pooled.getConnectionHolder().getDataSource().getProxyFilters().stream()
                .anyMatch(DruidConnection::mustSeeEveryWrite)) {
            throw new StatementRefusedException(
                    "this statement",
                    "Druid's encoding filter, or its wall filter's tenant or update check, would not see all that Tenon sends",
                    "Give Tenon a pool without it.");
        }
        applicationSql = sql.stripTrailing();
        if (!seenByPool) {
            // The filters see a prepared statement's SQL as it is prepared, and other SQL only as it runs.
            target.prepareStatement(sql).close();
        }
    }

    @Override
    protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
        boolean rollsBack =
                method.getName().equals("rollback") || method.getName().equals("close");
        if (rollsBack && druid != null && !druid.isClosed() && druid.getTransactionInfo() == null) {
            // Druid skips a rollback unless it has seen a statement, or has handed its connection out in this way.
            Connection unused = druid.getConnection();
        }
        DruidPooledConnection pooled = Statement.class.isAssignableFrom(method.getReturnType()) ? druid() : null;
        // A write that is sent as the application wrote it goes through the filters, so that they count it.
        if (pooled == null || (arguments.length > 0 && applicationSql.equals(arguments[0]))) {
            return forward(method, arguments);
        }
        Connection driver = pooled.unwrap(Connection.class);
        if (driver == null) {
            throw new SQLFeatureNotSupportedException(
                    "Druid's wall filter hides the driver's connection, on which Tenon runs its own SQL. Leave wrapAllow on.");
        }
        Statement statement = new StatementFactory(method, arguments).create(driver);
        DruidAbstractDataSource pool = pooled.getConnectionHolder().getDataSource();
        int seconds = driver.getAutoCommit() ? pool.getQueryTimeout() : pool.getTransactionQueryTimeout();
        if (seconds > 0) {
            statement.setQueryTimeout(seconds);
        }
        return statement;
    }

    private @Nullable DruidPooledConnection druid() throws SQLException {
        if (!asked) {
            druid = target.isWrapperFor(DruidPooledConnection.class)
                    ? target.unwrap(DruidPooledConnection.class)
                    : null;
            asked = true;
        }
        if (druid != null) {
            // A connection that has gone back to the pool may be another borrower's by now.
            druid.checkState();
        }
        return druid;
    }

    /** These change SQL or values, or judge a write by its values. */
    private static boolean mustSeeEveryWrite(Filter filter) {
        WallConfig wall = filter instanceof WallFilter firewall ? firewall.getConfig() : null;
        return filter instanceof EncodingConvertFilter
                || (wall != null
                        && (wall.getTenantColumn() != null
                                || wall.getTenantCallBack() != null
                                || wall.getUpdateCheckHandler() != null));
    }
}
