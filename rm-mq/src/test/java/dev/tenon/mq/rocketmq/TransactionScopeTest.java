package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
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
    private final RocketMqFixture fixture = new RocketMqFixture(SharedServers.broker(Version.V5_5));

    @Test
    void aParticipantsSendsFollowTheInitiatorAndKeepTheirPlaceInTheQueue() throws Exception {
        Tenon other = fixture.connect(SharedServers.COORDINATOR.address());
        DefaultMQProducer initiator = fixture.producer();
        DefaultMQProducer participant = fixture.producer(other, null);

        assertThatThrownBy(() -> fixture.tenon.run(() -> {
                    other.join(fixture.tenon.current().orElseThrow(), () -> participant.send(fixture.message("never")));
                    throw new IllegalStateException("after the join");
                }))
                .hasMessage("after the join");
        fixture.commit(() -> {
            initiator.send(fixture.message("1"), fixture.queue(0));
            other.join(
                    fixture.tenon.current().orElseThrow(),
                    () -> participant.send(fixture.message("2"), fixture.queue(0), new SendResultFuture()));
            initiator.send(fixture.message("3"), fixture.queue(0));
            assertThat(fixture.delivered()).isEmpty();
        });

        assertThat(fixture.delivered()).containsExactly("1", "2", "3");
    }

    /** The Spring starter does this when the local transaction around a send rolls back. */
    @Test
    void aWithdrawnSendIsNotDeliveredAndTheRestCommits() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        List<PhaseOneOperation> sends = new ArrayList<>();
        Client.of(fixture.tenon).onSend(sends::add);

        fixture.commit(() -> {
            producer.send(fixture.message("unregistered"));
            producer.send(fixture.message("registered"), fixture.queue(0));
            assertThat(fixture.tenon.current()).isPresent();
            producer.send(List.of(fixture.message("batch 1"), fixture.message("batch 2")));
            producer.send(fixture.message("in flight"), fixture.queue(0), new SendResultFuture());
            sends.forEach(PhaseOneOperation::withdraw);
            producer.send(fixture.message("kept"), fixture.queue(0));
        });

        assertThat(fixture.delivered()).containsExactly("kept");
    }

    @Test
    void aTransactionThatTimesOutDeliversNothing() throws Exception {
        DefaultMQProducer producer = fixture.producer();
        TransactionOptions brief = TransactionOptions.defaults().withTimeout(Duration.ofMillis(500));

        assertThatThrownBy(() -> fixture.tenon.run(brief, () -> {
                    Xid xid = fixture.tenon.current().orElseThrow();
                    producer.send(fixture.message("unregistered"));
                    producer.send(fixture.message("registered"), fixture.queue(0));
                    eventually().until(() -> fixture.tenon.status(xid).decision() == Status.Decision.ROLLED_BACK);
                }))
                .isInstanceOf(RolledBackException.class);

        assertThat(fixture.delivered()).isEmpty();
    }

    @Test
    void aResourceNameServesOneNamespace() throws Exception {
        DefaultMQProducer first = new TenonRocketMQProducer(fixture.tenon, fixture.resource, "first");
        first.setNamespaceV2("one");
        fixture.start(first);
        fixture.commit(() -> first.send(fixture.message("one")));
        Tenon other = fixture.connect(SharedServers.COORDINATOR.address());
        DefaultMQProducer second = new TenonRocketMQProducer(other, fixture.resource, "second");
        second.setNamespaceV2("two");
        fixture.start(second);

        assertThatThrownBy(() -> other.run(() -> second.send(fixture.message("two"))))
                .isInstanceOf(RolledBackException.class)
                .hasMessageContaining(fixture.resource);

        assertThat(fixture.delivered()).containsExactly("one");
    }

    @Test
    void withNoCoordinatorItStartsAndSendsOutsideTransactions() throws Exception {
        DefaultMQProducer producer = fixture.producer(fixture.connect(Ports.HOST + ":" + Ports.free()), null);

        producer.send(fixture.message("outside"));

        assertThat(fixture.delivered()).containsExactly("outside");
    }

    @Test
    void rocketMqsOwnTransactionsWorkOutsideAndTheirListenerNeverSeesOurHalfMessages() throws Exception {
        RequestRecorder requests = new RequestRecorder();
        TenonRocketMQProducer producer =
                new TenonRocketMQProducer(fixture.tenon, fixture.resource, fixture.resource, requests);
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
        fixture.start(producer);

        producer.sendMessageInTransaction(fixture.message("its own"), null);
        eventually().until(() -> !fixture.delivered().isEmpty());
        try (var unused = fixture.tenon.begin()) {
            String id = producer.send(fixture.message("rolled back")).getMsgId();
            eventually().until(() -> !requests.checkBackAnswers(id).isEmpty());
        }

        assertThat(fixture.delivered()).containsOnly("its own");
    }
}
