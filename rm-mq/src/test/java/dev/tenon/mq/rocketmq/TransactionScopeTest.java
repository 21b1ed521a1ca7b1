package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.Rig.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Which transaction a send belongs to, if any. */
class TransactionScopeTest {
    @AutoClose
    private final Rig rig = new Rig(Servers.broker(Version.V5_5));

    @Test
    void aParticipantsSendsFollowTheInitiatorAndKeepTheirPlaceInTheQueue() throws Exception {
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer initiator = rig.producer();
        DefaultMQProducer participant = rig.producer(other, null);

        assertThatThrownBy(() -> rig.tenon.run(() -> {
                    other.join(rig.tenon.current().orElseThrow(), () -> participant.send(rig.message("never")));
                    throw new IllegalStateException("after the join");
                }))
                .hasMessage("after the join");
        rig.commit(() -> {
            initiator.send(rig.message("1"), rig.queue(0));
            other.join(
                    rig.tenon.current().orElseThrow(),
                    () -> participant.send(rig.message("2"), rig.queue(0), new Outcome()));
            initiator.send(rig.message("3"), rig.queue(0));
            assertThat(rig.delivered()).isEmpty();
        });

        assertThat(rig.delivered()).containsExactly("1", "2", "3");
    }

    /** The Spring starter does this when the local transaction around a send rolls back. */
    @Test
    void aWithdrawnSendIsNotDeliveredAndTheRestCommits() throws Exception {
        DefaultMQProducer producer = rig.producer();
        List<PhaseOneOperation> sends = new ArrayList<>();
        Client.of(rig.tenon).onSend(sends::add);

        rig.commit(() -> {
            producer.send(rig.message("unregistered"));
            producer.send(rig.message("registered"), rig.queue(0));
            assertThat(rig.tenon.current()).isPresent();
            producer.send(List.of(rig.message("batch 1"), rig.message("batch 2")));
            producer.send(rig.message("in flight"), rig.queue(0), new Outcome());
            sends.forEach(PhaseOneOperation::withdraw);
            producer.send(rig.message("kept"), rig.queue(0));
        });

        assertThat(rig.delivered()).containsExactly("kept");
    }

    @Test
    void aTransactionThatTimesOutDeliversNothing() throws Exception {
        DefaultMQProducer producer = rig.producer();
        TransactionOptions brief = TransactionOptions.defaults().withTimeout(Duration.ofMillis(500));

        assertThatThrownBy(() -> rig.tenon.run(brief, () -> {
                    Xid xid = rig.tenon.current().orElseThrow();
                    producer.send(rig.message("unregistered"));
                    producer.send(rig.message("registered"), rig.queue(0));
                    eventually().until(() -> rig.tenon.status(xid).decision() == Status.Decision.ROLLED_BACK);
                }))
                .isInstanceOf(RolledBackException.class);

        assertThat(rig.delivered()).isEmpty();
    }

    @Test
    void aResourceNameServesOneNamespace() throws Exception {
        DefaultMQProducer first = new TenonRocketMQProducer(rig.tenon, rig.resource, "first");
        first.setNamespaceV2("one");
        rig.start(first);
        rig.commit(() -> first.send(rig.message("one")));
        Tenon other = rig.connect(Servers.COORDINATOR.address());
        DefaultMQProducer second = new TenonRocketMQProducer(other, rig.resource, "second");
        second.setNamespaceV2("two");
        rig.start(second);

        assertThatThrownBy(() -> other.run(() -> second.send(rig.message("two"))))
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining(rig.resource);

        assertThat(rig.delivered()).containsExactly("one");
    }

    @Test
    void withNoCoordinatorItStartsAndSendsOutsideTransactions() throws Exception {
        DefaultMQProducer producer = rig.producer(rig.connect(Ports.HOST + ":" + Ports.free()), null);

        producer.send(rig.message("outside"));

        assertThat(rig.delivered()).containsExactly("outside");
    }

    @Test
    void rocketMqsOwnTransactionsWorkOutsideAndTheirListenerNeverSeesOurHalfMessages() throws Exception {
        Requests requests = new Requests();
        TenonRocketMQProducer producer = new TenonRocketMQProducer(rig.tenon, rig.resource, rig.resource, requests);
        producer.setTransactionListener(new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
                return LocalTransactionState.UNKNOW;
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt message) {
                return LocalTransactionState.COMMIT_MESSAGE;
            }
        });
        producer.setPrepareOnBroker(true);
        rig.start(producer);

        producer.sendMessageInTransaction(rig.message("its own"), null);
        eventually().until(() -> !rig.delivered().isEmpty());
        try (var unused = rig.tenon.begin()) {
            String id = producer.send(rig.message("rolled back")).getMsgId();
            eventually().until(() -> !requests.checkBackAnswers(id).isEmpty());
        }

        assertThat(rig.delivered()).containsOnly("its own");
    }
}
