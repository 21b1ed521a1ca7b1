package dev.tenon.jdbc.xa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What XA mode needs of its database, and says when it is missing. */
class XaSetupTest extends XaFixture {
    @Test
    void aMySqlAccountIsToldWhatToGrantAndNeedsNoMore() throws SQLException {
        use(Engine.MYSQL.createDatabase());
        String user = "'" + database.name() + "'@'127.0.0.1'";
        database.execute("CREATE USER " + user, "GRANT ALL ON " + database.name() + ".* TO " + user);
        Database limited = database.at(database.url().replace("user=root", "user=" + database.name()));
        Instance app = instance(coordinator.address(), limited.pool(2));

        assertThatThrownBy(() -> app.tenon().run(() -> app.add(1, 1))).hasMessageContaining("GRANT XA_RECOVER_ADMIN");

        database.execute("GRANT XA_RECOVER_ADMIN ON *.* TO " + user);
        try (GlobalTransaction transaction = app.tenon().begin()) {
            app.add(1, 1);
            transaction.commit();
            assertEnds(app.tenon(), transaction.xid(), 101, 100, 100);
        }
    }

    @Test
    void anotherDatabaseProductWorksOnlyOutsideGlobalTransactions() throws SQLException {
        use(Engine.H2.createDatabase());
        Instance app = instance();
        app.add(1, 1);

        assertThatThrownBy(() -> app.tenon().run(() -> app.add(1, 1))).hasMessageContaining("cannot run on H2");
        assertThat(balances()).containsExactly(101, 100, 100);
    }

    @Test
    void aPoolHasOneMode() {
        use(Engine.H2.createDatabase());
        Instance app = instance();

        assertThatThrownBy(() -> TenonDataSource.wrap(app.tenon(), "again", app.source()))
                .hasMessageContaining("already wrapped");
        assertThatThrownBy(() -> TenonXADataSource.wrap(app.tenon(), "again", app.source()))
                .hasMessageContaining("already wrapped");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSchemaThatTheFirstConnectionTurnedToGetsNoIdentity(boolean borrowedInside) throws SQLException {
        Database tenant = own(Engine.MARIADB.createDatabase());
        use(Engine.MARIADB.createDatabase());
        Tenon tenon = own(Tenon.connect(coordinator.address()));
        TenonXADataSource source = own(TenonXADataSource.builder(tenon, database.name(), own(database.pool(3)))
                .startWhen(new CompletableFuture<>())
                .build());

        try (Connection early = borrowedInside ? null : source.getConnection();
                GlobalTransaction transaction = tenon.begin();
                Connection connection = borrowedInside ? source.getConnection() : early) {
            connection.setCatalog(tenant.name());
            execute(connection, "UPDATE " + database.name() + ".account SET balance = 0 WHERE id = 1");
            transaction.commit();
            assertEnds(tenon, transaction.xid(), 0, 100, 100);
        }
        assertThat(tenant.rows("SHOW TABLES")).isEmpty();
    }

    @Test
    void theSchemaStaysEmptyUntilTheStartIsAllowed() throws SQLException {
        use(Engine.MARIADB.createDatabase());
        CompletableFuture<Boolean> migrated = new CompletableFuture<>();
        HikariDataSource pool = own(database.pool(2));
        TenonXADataSource source =
                own(TenonXADataSource.builder(own(Tenon.connect(coordinator.address())), "late", pool)
                        .startWhen(migrated)
                        .build());
        try (Connection connection = source.getConnection()) {
            add(connection, 1, 1);
        }
        assertThat(database.rows("SHOW TABLES")).hasSize(1);

        migrated.complete(true);
        soon().until(() -> database.rows("SHOW TABLES").size() == 2);
    }
}
