package dev.tenon.system.modes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.alibaba.druid.pool.DruidDataSource;
import com.alibaba.druid.stat.JdbcSqlStat;
import com.alibaba.druid.wall.WallFilter;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PoolKind;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.List;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tenon's own SQL goes past Druid's filters. The application's must not. */
class DruidFiltersTest extends PoolSuite {
    private static final String INJECTED = "UPDATE account SET balance = 0 WHERE id = 1 OR 1 = 1 -- ";

    private DruidDataSource druid;

    @BeforeEach
    void open() throws SQLException {
        open(PoolKind.DRUID, Engine.MARIADB);
        druid = (DruidDataSource) pool;
        druid.init();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theFirewallRefusesTheApplicationsSqlHoweverItIsSent(boolean xa) throws Exception {
        DataSource source = xa ? closeLater(TenonXADataSource.wrap(tenon, name, pool)) : undoLog();

        commit(() -> {
            try (Connection connection = source.getConnection();
                    Statement statement = connection.createStatement()) {
                assertThat(List.<ThrowingCallable>of(
                                () -> statement.executeUpdate(INJECTED),
                                () -> statement.addBatch(INJECTED),
                                () -> connection.prepareStatement(INJECTED)))
                        .allSatisfy(call -> assertThatThrownBy(call).hasMessageContaining("sql injection violation"));
            }
        });

        assertThat(balances()).containsExactly("100", "100");
    }

    @Test
    void theStatisticsCountAWriteByKeyAndNoneOfTenonsStatements() throws Exception {
        DataSource source = undoLog();

        rollBack(() -> addOne(source));
        commit(() -> addOne(source));

        assertThat(druid.getSqlStatMap().values())
                .extracting(JdbcSqlStat::getSql, JdbcSqlStat::getExecuteCount)
                .containsExactly(Tuple.tuple("UPDATE account SET balance = balance + ? WHERE id = ?", 2L));
        assertThat(wall().getProvider().getViolationCount()).isZero();
    }

    @Test
    void thePoolsQueryTimeoutEndsACapturedWriteThatWaitsForARow() throws Exception {
        DataSource source = undoLog();
        commit(() -> addOne(source));
        druid.setQueryTimeout(1);

        try (Connection outsider = database.connect()) {
            outsider.setAutoCommit(false);
            add(outsider, 1, 1);
            assertThatThrownBy(() -> commit(() -> addOne(source))).isInstanceOf(SQLTimeoutException.class);
        }
    }

    @Test
    void aFilterThatRewritesSqlIsRefused() throws Exception {
        DataSource source = undoLog();
        wall().getConfig().setTenantColumn("tenant");

        assertThatThrownBy(() -> commit(() -> addOne(source))).hasMessageContainingAll("tenant", "Nothing was changed");
        assertThat(balances()).containsExactly("100", "100");
    }

    @Test
    void aFirewallThatHidesTheDriversConnectionIsObeyed() {
        wall().getConfig().setWrapAllow(false);
        DataSource source = undoLog();

        assertThatThrownBy(() -> commit(() -> addOne(source))).hasMessageContaining("Leave wrapAllow on");
        assertThat(balances()).containsExactly("100", "100");
    }

    private DataSource undoLog() {
        return closeLater(TenonDataSource.wrap(tenon, name, pool));
    }

    private WallFilter wall() {
        return druid.getProxyFilters().stream()
                .filter(WallFilter.class::isInstance)
                .map(WallFilter.class::cast)
                .findFirst()
                .orElseThrow();
    }

    private static void addOne(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection()) {
            add(connection, 1, 1);
        }
    }
}
