package dev.tenon.mq.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.testkit.kafka.KafkaTopic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends from several services of one transaction, and sends that are taken back. */
class ParticipationTest extends KafkaFixture {
    @Test
    void theSendsOfTwoServicesArriveInTheOrderOfTheCalls() {
        Instance caller = instance();
        Instance callee = instance();
        KafkaTopic topic = broker.createTopic(1);

        try (GlobalTransaction transaction = caller.tenon().begin()) {
            caller.send(topic, 0, "before the call");
            callee.tenon().join(transaction.xid(), () -> callee.send(topic, 0, "in the call"));
            caller.send(topic, 0, "after the call");
            transaction.commit();
        }

        assertThat(topic.awaitValues(3)).containsExactly("before the call", "in the call", "after the call");
    }

    @Test
    void aServiceThatFailsAfterItsSendCancelsEverySend() {
        Instance caller = instance();
        Instance callee = instance();
        KafkaTopic topic = broker.createTopic(1);

        try (GlobalTransaction transaction = caller.tenon().begin()) {
            caller.send(topic, 0, "the caller's");
            assertThatThrownBy(() -> callee.tenon().join(transaction.xid(), () -> {
                        callee.send(topic, 0, "the callee's");
                        throw new IOException("swallowed by the caller");
                    }))
                    .isInstanceOf(IOException.class);
            assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        }

        awaitSettled();
        assertThat(topic.uncommittedValues()).isEmpty();
    }

    /** A framework does this when the local transaction around a send rolls back. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aWithdrawnSendIsLeftOutOfACommittedTransaction(boolean coordinatorHasIt) {
        Instance app = instance();
        KafkaTopic topic = broker.createTopic(1);
        List<PhaseOneOperation> sends = new ArrayList<>();
        Client.of(app.tenon()).onSend(sends::add);

        try (GlobalTransaction transaction = app.tenon().begin()) {
            List.of("first", "withdrawn", "last").forEach(value -> app.send(topic, 0, value));
            if (coordinatorHasIt) {
                assertThat(operator().branches(transaction.xid().toString())).hasSize(3);
            } else {
                assertThat(census().getLiveTransactions()).isZero();
            }
            sends.get(1).withdraw();
            transaction.commit();
        }

        awaitSettled();
        assertThat(topic.uncommittedValues()).containsExactly("first", "last");
    }
}
