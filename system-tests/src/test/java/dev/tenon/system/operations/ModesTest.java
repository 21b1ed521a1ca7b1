package dev.tenon.system.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.tcc.NeedsOperatorException;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** An operator sees XA and TCC branches, and settles a parked one. */
class ModesTest {
    @Test
    void theCommandLineAndTheConsoleShowBothKindsAndResolveAParkedStep() throws Exception {
        List<String> calls = new CopyOnWriteArrayList<>();
        try (OperatedSystem system = new OperatedSystem(null);
                Database database = Engine.MARIADB.createDatabase();
                HikariDataSource pool = database.pool(4);
                TenonXADataSource ledger = TenonXADataSource.wrap(system.tenon, "ledger", pool);
                TenonTcc travel = TenonTcc.open(system.tenon, "travel", pool)) {
            database.execute("CREATE TABLE entry (amount INT)");
            TccAction<String> book = travel.action("book", String.class)
                    .compensateWith((branch, what) -> {
                        calls.add(what);
                        if (what.equals("flight")) {
                            throw new NeedsOperatorException("it has left.");
                        }
                    })
                    .define();
            Xid xid;
            try (GlobalTransaction transaction = system.tenon.begin();
                    Connection connection = ledger.getConnection();
                    Statement statement = connection.createStatement()) {
                xid = transaction.xid();
                statement.executeUpdate("INSERT INTO entry VALUES (1)");
                book.run("hotel", (branch, what) -> {});
                book.run("flight", (branch, what) -> {});
            }
            system.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);

            assertThat(system.terminal.run("tx show", xid).text())
                    .containsPattern("ledger +xa")
                    .containsPattern("travel +tcc")
                    .contains("The compensation of 'book' needs an operator: it has left.", "[\"flight\"]");
            try (Browser browser = new Browser()) {
                browser.open(system.node.adminUrl() + "/#/transactions/" + xid);
                browser.awaitText("main", "ledger", "xa", "travel", "tcc", "it has left.", "[\"flight\"]");
                browser.screenshot("modes");
            }

            system.terminal.run("tx resolve --retry", xid);
            OperatedSystem.eventually().until(() -> calls.size() == 2);
            system.awaitPhaseTwo(xid, Status.PhaseTwo.PARKED);
            system.terminal.run("tx resolve --discard --yes", xid).text();
            system.awaitPhaseTwo(xid, Status.PhaseTwo.DONE);
            assertThat(calls).containsExactly("flight", "flight", "hotel");
            assertThat(database.number("SELECT COUNT(*) FROM tenon_tcc_fence")).isZero();
        }
    }
}
