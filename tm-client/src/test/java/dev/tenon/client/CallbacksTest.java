package dev.tenon.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CallbacksTest extends SharedCoordinator {
    private final List<String> ran = new CopyOnWriteArrayList<>();

    @Test
    void runOnceAfterTheOutermostCommitAndAFailingOneStopsNoOther() {
        tenon.run(() -> {
            tenon.afterCommit(() -> {
                throw new IllegalStateException("a faulty callback");
            });
            tenon.run(() -> listen(tenon));
            assertThat(ran).isEmpty();
        });

        assertThat(ran).containsExactly("commit");
    }

    @Test
    void aCheckedExceptionFromOneDoesNotPassForAFailedCommit() {
        tenon.run(() -> {
            tenon.afterCommit(() -> throwUndeclared(new IOException("a faulty callback")));
            listen(tenon);
        });

        assertThat(ran).containsExactly("commit");
    }

    @Test
    void aFailedPartThatTheCommitLeftOutCountsAsRolledBack() {
        Xid committed = tenon.call(CallbacksTest::xid);

        assertThatThrownBy(() -> tenon.join(committed, () -> {
                    listen(tenon);
                    throw new IOException("too late");
                }))
                .isInstanceOf(IOException.class);

        await().until(() -> !ran.isEmpty());
        assertThat(ran).containsExactly("rollback");
    }

    @Test
    void runOnceAfterACommitThatRolledBack() {
        try (GlobalTransaction transaction = tenon.begin()) {
            listen(tenon);
            tenon.begin().rollback();
            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
            transaction.rollback();
        }

        assertThat(ran).containsExactly("rollback");
    }

    @Test
    void runOutsideASuspendedTransaction() {
        try (GlobalTransaction outer = tenon.begin()) {
            tenon.run(
                    TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW),
                    () -> tenon.afterCommit(
                            () -> ran.add("inside: " + tenon.current().isPresent())));
        }

        assertThat(ran).containsExactly("inside: false");
    }

    @ParameterizedTest
    @ValueSource(strings = {"commit", "rollback"})
    void aParticipantLearnsTheInitiatorsDecision(String decision) {
        try (Tenon participant = Tenon.connect(coordinator.address());
                GlobalTransaction transaction = tenon.begin()) {
            participant.join(transaction.xid(), () -> listen(participant));
            assertThat(ran).isEmpty();
            if (decision.equals("commit")) {
                transaction.commit();
            } else {
                transaction.rollback();
            }
            await().untilAsserted(() -> assertThat(ran).containsExactly(decision));
        }
    }

    @Test
    void anUnknownOutcomeIsFollowedUp() {
        try (Tenon distant = Tenon.builder()
                .address(coordinator.address())
                .reconnectWait(Duration.ofSeconds(1))
                .build()) {
            await().ignoreExceptions().untilAsserted(() -> distant.run(() -> {}));
            GlobalTransaction transaction =
                    distant.begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(1)));
            listen(distant);
            coordinator.stop();
            assertThatThrownBy(transaction::commit).isInstanceOf(OutcomeUnknownException.class);
            assertThat(ran).isEmpty();

            coordinator.restart();

            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(ran).containsExactly("rollback"));
            await().ignoreExceptions().untilAsserted(() -> tenon.run(() -> {}));
        }
    }

    @Test
    void cannotBeAddedOutsideATransaction() {
        assertThatThrownBy(() -> listen(tenon)).hasMessageContaining("afterCommit needs a global transaction");
    }

    private void listen(Tenon client) {
        client.afterCommit(() -> ran.add("commit"));
        client.afterRollback(() -> ran.add("rollback"));
    }
}
