package dev.tenon.jdbccommon.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.jdbccommon.internal.DatabaseType;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass(name = "{0}")
@EnumSource(Engine.class)
class OwnTableTest {
    private static final OwnTable TABLE = new OwnTable("tenon_sample", List.of("id INT", "note VARCHAR(9)"), "id");

    @Parameter
    Engine engine;

    @AutoClose
    private Database database;

    private final List<Statement> sent = new ArrayList<>();

    @BeforeEach
    void open() {
        database = engine.createDatabase();
    }

    @Test
    void aMissingTableIsCreatedAndAnExistingOneIsOnlyLookedAt() throws SQLException {
        createIfMissing();
        database.execute("INSERT INTO tenon_sample VALUES (1, 'kept')");
        sent.clear();

        createIfMissing();

        assertThat(sent).hasSize(1);
        assertThat(database.rows("SELECT note FROM tenon_sample")).containsExactly(List.of("kept"));
    }

    @Test
    void aTableThatLacksAColumnIsNotTakenForGoodOrForMissing() {
        database.execute("CREATE TABLE tenon_sample (id INT PRIMARY KEY)");

        assertThatThrownBy(this::createIfMissing)
                .hasMessageContainingAll("Cannot read the table tenon_sample", "note VARCHAR(9) NOT NULL");
        assertThat(sent).hasSize(1);
    }

    @Test
    void aLostConnectionIsReportedAsItIs() throws SQLException {
        Connection connection = database.connect();
        TableDialect dialect = DatabaseType.of(connection).tables();
        connection.close();

        assertThatThrownBy(() -> TABLE.createIfMissing(new SqlRunner(connection), dialect))
                .isInstanceOf(SQLException.class)
                .hasMessageContaining("closed")
                .hasMessageNotContaining("CREATE TABLE");
    }

    @Test
    void instancesThatStartTogetherAgreeOnOneIdentityForEachName() throws Exception {
        int instances = 6;
        CyclicBarrier together = new CyclicBarrier(instances);
        Callable<String> claim = () -> {
            try (Connection connection = database.connect()) {
                together.await(30, TimeUnit.SECONDS);
                return claim(connection, "orders");
            }
        };
        ExecutorService threads = Executors.newFixedThreadPool(instances);
        Set<String> ids = new HashSet<>();
        try {
            for (Future<String> id : threads.invokeAll(Collections.nCopies(instances, claim))) {
                ids.add(id.get());
            }
        } finally {
            threads.shutdown();
        }

        try (Connection connection = database.connect()) {
            assertThat(ids).containsExactly(claim(connection, "orders")).doesNotContain(claim(connection, "stock"));
        }
    }

    private static String claim(Connection connection, String name) throws SQLException {
        TableDialect dialect = DatabaseType.of(connection).tables();
        return ResourceIdentity.claimName(new SqlRunner(connection), dialect, "tenon_xa_resource", name)
                .id();
    }

    private void createIfMissing() throws SQLException {
        try (Connection connection = database.connect()) {
            TABLE.createIfMissing(
                    new SqlRunner(connection, sent::add),
                    DatabaseType.of(connection).tables());
        }
    }
}
