package dev.tenon.testkit;

import com.alibaba.druid.pool.DruidDataSource;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;
import org.jspecify.annotations.Nullable;

/** The connection pools that applications commonly have, each with its default settings. */
public enum PoolKind {
    HIKARI,
    /** With the two filters that nearly all its users turn on: statistics, and the SQL firewall. */
    DRUID,
    DRUID_WITHOUT_WALL,
    TOMCAT,
    DBCP2;

    /** An open pool, whose {@code evict} closes the idle connections. */
    public record Pool(DataSource source, Runnable evict, AutoCloseable closer) implements AutoCloseable {
        @Override
        public void close() {
            try {
                closer.close();
            } catch (Exception e) {
                throw new IllegalStateException("Cannot close " + source, e);
            }
        }
    }

    /** A pool that connects on demand, and runs {@code initSql} on each new connection. */
    public Pool open(Database database, int size, @Nullable String initSql) throws SQLException {
        return switch (this) {
            case HIKARI -> hikari(database, size, initSql);
            case DRUID -> druid(database, size, initSql, "stat,wall");
            case DRUID_WITHOUT_WALL -> druid(database, size, initSql, "stat");
            case TOMCAT -> tomcat(database, size, initSql);
            case DBCP2 -> dbcp(database, size, initSql);
        };
    }

    private static Pool hikari(Database database, int size, @Nullable String initSql) {
        HikariDataSource pool = database.pool(size);
        pool.setConnectionInitSql(initSql);
        return new Pool(pool, () -> pool.getHikariPoolMXBean().softEvictConnections(), pool);
    }

    private static Pool druid(Database database, int size, @Nullable String initSql, String filters)
            throws SQLException {
        DruidDataSource pool = new DruidDataSource();
        pool.setUrl(database.url());
        pool.setMaxActive(size);
        pool.setTestWhileIdle(false);
        pool.setConnectionInitSqls(Stream.ofNullable(initSql).toList());
        pool.setFilters(filters);
        return new Pool(pool, pool::shrink, pool);
    }

    private static Pool tomcat(Database database, int size, @Nullable String initSql) throws SQLException {
        var pool = new org.apache.tomcat.jdbc.pool.DataSource();
        pool.setUrl(database.url());
        pool.setDriverClassName(
                DriverManager.getDriver(database.url()).getClass().getName());
        pool.setInitialSize(0);
        pool.setMinIdle(0);
        pool.setMaxIdle(size);
        pool.setMaxActive(size);
        pool.setInitSQL(initSql);
        return new Pool(pool, pool::purge, () -> pool.close(true));
    }

    private static Pool dbcp(Database database, int size, @Nullable String initSql) {
        BasicDataSource pool = new BasicDataSource();
        pool.setUrl(database.url());
        pool.setMaxTotal(size);
        pool.setConnectionInitSqls(Stream.ofNullable(initSql).toList());
        return new Pool(pool, () -> pool.getConnectionPool().clear(), pool);
    }
}
