package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Status.PhaseTwo;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.InProcessCoordinator;
import dev.tenon.testkit.Operator;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** A real coordinator and a client of it. */
final class Cluster implements AutoCloseable {
    /** Tells Tenon's refusals from the database's own errors. */
    static final String REFUSAL = "Nothing was changed";

    static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("tenon.patience", 60));

    /** Hands all suites the same cluster, which JUnit closes at the end. */
    static final class Shared implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Cluster.class;
        }

        @Override
        public Cluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL).getOrComputeIfAbsent(Cluster.class);
        }
    }

    private final InProcessCoordinator coordinator = InProcessCoordinator.start();
    private final Tenon tenon = connect(coordinator.address());

    private final Tenon holding = connect(coordinator.address(), Duration.ofMinutes(1));

    static String freshName() {
        return "resource-" + UUID.randomUUID();
    }

    static ConditionFactory eventually() {
        return await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(3))
                .pollInSameThread();
    }

    /** It holds no commit, since the rollback of a held one would not test the undo. */
    static Tenon connect(String address) {
        return connect(address, Duration.ZERO);
    }

    static Tenon connect(String address, Duration holdTime) {
        return Tenon.builder()
                .holdTime(holdTime)
                .address(address)
                .reconnectWait(PATIENCE)
                .rollbackWait(PATIENCE)
                .defaultTimeout(PATIENCE.multipliedBy(3))
                .build();
    }

    InProcessCoordinator coordinator() {
        return coordinator;
    }

    Tenon tenon() {
        return tenon;
    }

    /** A client whose held commits do not run out of time during a test. */
    Tenon holding() {
        return holding;
    }

    Wire.Census census() {
        return Client.of(tenon).census();
    }

    /** Commits and waits for phase two. */
    void commit(GlobalTransaction transaction) {
        transaction.commit();
        awaitDone(transaction.xid(), Decision.COMMITTED);
    }

    /** Rolls back and requires a complete undo. */
    void rollBack(GlobalTransaction transaction) {
        requireDone(transaction.xid(), transaction.rollback(), Decision.ROLLED_BACK);
    }

    void awaitDone(Xid xid, Decision decision) {
        Status status = eventually().until(() -> tenon.status(xid), found -> found.phaseTwo() != PhaseTwo.PENDING);
        requireDone(xid, status, decision);
    }

    private void requireDone(Xid xid, Status status, Decision decision) {
        assertThat(status.decision()).isEqualTo(decision);
        assertThat(status.phaseTwo())
                .withFailMessage(() -> "Phase two is " + status.phaseTwo() + " " + parkings(xid))
                .isEqualTo(PhaseTwo.DONE);
    }

    List<Wire.Parking> parkings(Xid xid) {
        return coordinator.operator().parkings(xid.toString());
    }

    /** Acts as an operator on each parked branch of the transaction. */
    void resolve(Xid xid, Wire.Resolution.Action action) {
        Operator operator = coordinator.operator();
        operator.parkedBranches(xid.toString()).forEach(branch -> operator.resolve(xid.toString(), branch, action, ""));
    }

    /** As "table: key". */
    List<String> locksOn(String resource) {
        return coordinator.operator().locksOn(resource);
    }

    @Override
    public void close() {
        tenon.close();
        holding.close();
        coordinator.close();
    }
}
