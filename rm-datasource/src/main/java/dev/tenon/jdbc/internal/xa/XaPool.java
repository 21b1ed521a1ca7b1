package dev.tenon.jdbc.internal.xa;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.jdbccommon.internal.proxy.JdbcProxy;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import javax.sql.XADataSource;
import org.jspecify.annotations.Nullable;

/** A pool of an {@link XADataSource}'s connections. The one class that needs HikariCP. */
public record XaPool(DataSource connections, Runnable closer) {
    /** It connects at first use. */
    public static XaPool open(String name, XADataSource source, int size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setPoolName("tenon-xa-" + name);
        pool.setDataSource(JdbcProxy.proxy(DataSource.class, new Source(source)));
        pool.setMaximumPoolSize(size);
        return new XaPool(pool, pool::close);
    }

    private static final class Source extends JdbcProxy<XADataSource> {
        Source(XADataSource source) {
            super(source);
        }

        @Override
        protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
            return switch (method.getName()) {
                case "getConnection" -> connect();
                case "getLoginTimeout" -> target.getLoginTimeout();
                case "setLoginTimeout" -> {
                    target.setLoginTimeout((Integer) arguments[0]);
                    yield null;
                }
                default ->
                    throw new SQLFeatureNotSupportedException("Call " + method.getName() + " on the XADataSource.");
            };
        }

        private Connection connect() throws SQLException {
            XAConnection physical = target.getXAConnection();
            try {
                return proxy(Connection.class, new Logical(physical));
            } catch (SQLException e) {
                physical.close();
                throw e;
            }
        }
    }

    private static final class Logical extends JdbcProxy<Connection> {
        private final XAConnection physical;

        Logical(XAConnection physical) throws SQLException {
            super(physical.getConnection());
            this.physical = physical;
        }

        @Override
        protected @Nullable Object handle(Method method, Object[] arguments) throws SQLException {
            if (!method.getName().equals("close")) {
                return forward(method, arguments);
            }
            physical.close();
            return null;
        }
    }
}
