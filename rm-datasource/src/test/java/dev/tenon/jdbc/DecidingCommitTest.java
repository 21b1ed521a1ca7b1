package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Status.Decision;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.internal.Client;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Request.OperationCase;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Relay;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The last held commit decides, whatever fails on the way. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class DecidingCommitTest extends TwoBanksSuite {
    @Test
    void aTransferCostsOneRequestAndANotice() throws Exception {
        RequestTap tap = closeLater(new RequestTap(cluster.coordinator().port()));
        Instance tapped = instance(tap.address(), Duration.ofMinutes(1));

        try (GlobalTransaction transaction = tapped.tenon().begin()) {
            autoCommit(tapped.first(), ADD_ONE);
            autoCommit(tapped.second(), ADD_ONE);
            assertThat(both()).containsExactly(10, 10);
            transaction.commit();
            assertThat(both()).containsExactly(11, 11);
            assertThat(tenon.status(transaction.xid()).decision()).isEqualTo(Decision.COMMITTED);
        }

        assertThat(operations(tap)).containsExactly(OperationCase.COMMIT, OperationCase.MARKER_COMMITTED);
        assertSettledAt(11, 11);
    }

    @Test
    void aJoinOfOneLocalTransactionCostsOneRequestAndIsUndone() throws Exception {
        RequestTap tap = closeLater(new RequestTap(cluster.coordinator().port()));
        Instance callee = instance(tap.address(), Duration.ofMinutes(1));
        Actor caller = begin();

        callee.tenon().join(caller.xid(), () -> {
            Client.of(callee.tenon()).current().allowHolding();
            autoCommit(callee.first(), ADD_ONE);
        });

        assertThat(operations(tap)).containsExactly(OperationCase.ENLIST);
        assertThat(both()).containsExactly(11, 10);
        caller.rollBack();
        assertSettledAt(10, 10);
    }

    @Test
    void aJoinOfTwoLocalTransactionsIsOpenedAndClosed() throws Exception {
        RequestTap tap = closeLater(new RequestTap(cluster.coordinator().port()));
        Instance callee = instance(tap.address(), Duration.ofMinutes(1));
        Actor caller = begin();

        callee.tenon().join(caller.xid(), () -> {
            Client.of(callee.tenon()).current().allowHolding();
            autoCommit(callee.first(), ADD_ONE);
            autoCommit(callee.second(), ADD_ONE);
        });
        caller.commit();

        assertThat(operations(tap)).containsExactly(OperationCase.ENLIST, OperationCase.ENLIST, OperationCase.LEAVE);
        assertSettledAt(11, 11);
    }

    @Test
    void aRollbackOfHeldWorkStoresAndUndoesNothing() throws Exception {
        List<String> sent = tripwire.sentDuring(() -> {
            try (GlobalTransaction transaction = tenon.begin()) {
                transfer();
                assertThat(transaction.rollback().phaseTwo()).isEqualTo(Status.PhaseTwo.DONE);
            }
        });

        assertThat(sent).noneMatch(sql -> sql.matches("(?s)INSERT INTO \\S*tenon_undo.*"));
        assertSettledAt(10, 10);
        tenon.run(this::transfer);
        assertSettledAt(11, 11);
    }

    @Test
    void ifAnotherCommitFailsTheDeciderIsNotSent() throws Exception {
        assertThatThrownBy(() -> tenon.run(() -> {
                    transfer();
                    tripwire.before(Tripwire.COMMIT, () -> {
                        throw new SQLException("disk full");
                    });
                }))
                .isInstanceOf(RolledBackException.class)
                .hasRootCauseMessage("disk full");

        assertSettledAt(10, 10);
    }

    @Test
    void ifTheDeciderFailsTheOtherCommitIsUndone() throws Exception {
        assertThatThrownBy(() -> tenon.run(() -> {
                    transfer();
                    otherTripwire.before(Tripwire.COMMIT, () -> {
                        assertThat(both()).containsExactly(11, 10);
                        throw new SQLException("disk full");
                    });
                }))
                .isInstanceOf(RolledBackException.class)
                .hasRootCauseMessage("disk full");

        assertThat(both()).containsExactly(10, 10);
        assertSettledAt(10, 10);
    }

    @Test
    void anErrorFromACommitThatTookEffectRollsNothingBack() throws Exception {
        tenon.run(() -> {
            transfer();
            otherTripwire.afterCommit(() -> {
                throw new SQLException("connection reset");
            });
        });

        assertThat(otherTripwire.isSet()).isFalse();
        assertSettledAt(11, 11);
    }

    @Test
    void aTimeoutDoesNotOvertakeASlowDecider() throws Exception {
        tenon.run(this::transfer);
        assertSettledAt(11, 11);
        Tripwire.Pause pause = closeLater(otherTripwire.pauseBefore(Tripwire.COMMIT));
        Duration timeout = Duration.ofSeconds(2);
        Actor slow = closeLater(
                new Actor(cluster, tenon, TransactionOptions.defaults().withTimeout(timeout)));
        Actor witness = closeLater(
                new Actor(cluster, tenon, TransactionOptions.defaults().withTimeout(timeout)));
        Future<Object> commit = slow.start(() -> {
            transfer();
            slow.commitHere();
            return null;
        });
        pause.awaitReached();

        Cluster.eventually().until(() -> tenon.status(witness.xid()).decision() == Decision.ROLLED_BACK);
        pause.close();

        Actor.result(commit);
        assertSettledAt(12, 12);
    }

    @Test
    void withNoAnswerTheOutcomeIsStillCertain() throws Exception {
        Relay relay = closeLater(Relay.to(cluster.coordinator().port()));
        Tenon cutOff = closeLater(Tenon.builder()
                .address(relay.address())
                .holdTime(Duration.ofMinutes(1))
                .reconnectWait(Duration.ofSeconds(1))
                .build());
        Cluster.eventually().until(Client.of(cutOff)::isConnected);
        TenonDataSource accounts = closeLater(TenonDataSource.wrap(cutOff, name, pool));

        assertThatThrownBy(() -> cutOff.run(() -> {
                    autoCommit(accounts, ADD_ONE);
                    relay.close();
                }))
                .isInstanceOf(RolledBackException.class);

        tenon.run(this::transfer);
        assertSettledAt(11, 11);
    }

    @Test
    void aDeferredConstraintOfTheDeciderRollsAllBack() throws Exception {
        assumeTrue(target.engine == Engine.POSTGRESQL);
        sandbox.execute("ALTER TABLE account ADD UNIQUE (holder) DEFERRABLE INITIALLY DEFERRED");

        assertThatThrownBy(() -> tenon.run(() -> {
                    autoCommit(other, ADD_ONE);
                    autoCommit("UPDATE account SET holder = 'bo' WHERE id = 1");
                }))
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining("account_holder_key");

        assertSettledAt(10, 10);
    }

    private static List<OperationCase> operations(RequestTap tap) {
        return tap.requests.stream()
                .filter(request -> !request.getXid().isEmpty())
                .map(Wire.Request::getOperationCase)
                .toList();
    }
}
