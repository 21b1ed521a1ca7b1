package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;

/** Accounts in two databases, behind a client whose holds do not run out of time. */
abstract class TwoBanksSuite extends AccountSuite {
    static final String SET_TWENTY = "UPDATE account SET balance = 20 WHERE id = 1";
    static final String FIRST_BALANCE = "SELECT balance FROM account WHERE id = 1";

    private Sandbox otherSandbox;
    private Instance remote;
    String otherName;
    Tripwire otherTripwire;
    HikariDataSource otherPool;
    TenonDataSource other;

    @Override
    Tenon client() {
        return cluster.holding();
    }

    @BeforeEach
    void wrapOtherAccounts() throws SQLException {
        otherSandbox = otherSandbox == null ? new Sandbox(target) : otherSandbox;
        otherSandbox.reset(List.of(), ACCOUNTS);
        remote = null;
        otherName = Cluster.freshName();
        otherTripwire = new Tripwire();
        otherPool = closeLater(otherSandbox.database().pool(POOL_SIZE));
        other = closeLater(TenonDataSource.builder(tenon, otherName, otherTripwire.over(otherPool))
                .lockWait(Cluster.PATIENCE)
                .build());
    }

    @AfterParameterizedClassInvocation
    void closeOtherSandbox() throws SQLException {
        try (Sandbox used = otherSandbox) {
            otherSandbox = null;
        }
    }

    /** The same two resources in another instance of the service. */
    record Instance(Tenon tenon, TenonDataSource first, TenonDataSource second) {}

    Instance instance(String address, Duration holdTime) {
        Tenon client = closeLater(Cluster.connect(address, holdTime));
        return new Instance(client, wrap(client, name, sandbox), wrap(client, otherName, otherSandbox));
    }

    /** An instance that holds no commit, and of whose locks this one knows nothing. */
    Instance remote() {
        remote = remote == null ? instance(cluster.coordinator().address(), Duration.ZERO) : remote;
        return remote;
    }

    /** A remote global transaction whose write in the first database has committed locally, and holds its global lock. */
    Actor undecided(String write) throws Exception {
        return undecided(remote().first(), write);
    }

    Actor undecided(TenonDataSource remoteSource, String write) throws Exception {
        Actor actor = closeLater(new Actor(cluster, remote().tenon(), TransactionOptions.defaults()));
        actor.call(() -> autoCommit(remoteSource, write));
        return actor;
    }

    /** Account 1's committed balance in each database. */
    List<Integer> both() throws SQLException {
        return List.of(
                balances().get(0),
                Integer.valueOf(otherSandbox.rows(FIRST_BALANCE).get(0)));
    }

    void transfer() throws SQLException {
        autoCommit(ADD_ONE);
        autoCommit(other, ADD_ONE);
    }

    void assertSettledAt(int first, int second) throws SQLException {
        Cluster.eventually()
                .until(() ->
                        sandbox.snapshot().undoRows() + otherSandbox.snapshot().undoRows() == 0);
        Cluster.eventually()
                .until(() -> cluster.locksOn(name).isEmpty()
                        && cluster.locksOn(otherName).isEmpty());
        assertThat(both()).containsExactly(first, second);
    }

    private TenonDataSource wrap(Tenon client, String resource, Sandbox database) {
        return closeLater(TenonDataSource.builder(
                        client, resource, closeLater(database.database().pool(POOL_SIZE)))
                .lockWait(Cluster.PATIENCE)
                .build());
    }
}
