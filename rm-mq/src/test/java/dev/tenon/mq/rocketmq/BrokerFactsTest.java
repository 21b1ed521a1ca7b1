package dev.tenon.mq.rocketmq;

import static dev.tenon.mq.rocketmq.RocketMqFixture.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.testkit.rocketmq.RocketMqAdmin;
import dev.tenon.testkit.rocketmq.RocketMqServer.Version;
import java.util.List;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.header.EndTransactionRequestHeader;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What the producer's design takes from the broker, shown with the stock client alone. */
@ParameterizedClass
@EnumSource(Version.class)
class BrokerFactsTest {
    private static final String GROUP = "nobody-answers";

    @AutoClose
    private final RocketMqFixture fixture;

    private final Version version;
    private final DefaultMQProducer stock;

    BrokerFactsTest(Version version) throws Exception {
        this.version = version;
        fixture = new RocketMqFixture(SharedServers.broker(version));
        stock = fixture.start(new DefaultMQProducer("stock"));
    }

    @Test
    void aHalfMessageIsHiddenUntilAnyClientCommitsItAndKeepsItsQueue() throws Exception {
        SendResult half = stock.send(half("hidden"), fixture.queue(3));
        assertThat(fixture.delivered()).isEmpty();

        assertThat(end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE)).isEqualTo(ResponseCode.SUCCESS);

        assertThat(fixture.broker.delivered(fixture.topic)).singleElement().satisfies(message -> {
            assertThat(message.getMsgId()).isEqualTo(half.getMsgId());
            assertThat(message.getQueueId()).isEqualTo(3);
        });
    }

    @Test
    void twoCommitsDeliverTwice() throws Exception {
        SendResult half = stock.send(half("twice"));
        end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        assertThat(fixture.delivered()).containsExactly("twice", "twice");
    }

    @Test
    void aRollbackNeitherPreventsNorUndoesACommit() throws Exception {
        SendResult half = stock.send(half("once"));
        end(half, GROUP, MessageSysFlag.TRANSACTION_ROLLBACK_TYPE);
        end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        end(half, GROUP, MessageSysFlag.TRANSACTION_ROLLBACK_TYPE);
        assertThat(fixture.delivered()).containsExactly("once");
    }

    @Test
    void theBrokerChecksTheGroupButNotTheMessageId() throws Exception {
        SendResult half = stock.send(half("whichever"));
        half.setMsgId("another message");

        assertThat(end(half, "another-group", MessageSysFlag.TRANSACTION_COMMIT_TYPE))
                .isNotEqualTo(ResponseCode.SUCCESS);
        assertThat(fixture.delivered()).isEmpty();
        assertThat(end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE)).isEqualTo(ResponseCode.SUCCESS);
        assertThat(fixture.delivered()).containsExactly("whichever");
    }

    @Test
    void aBatchOfHalfMessagesShowsAtOnce() throws Exception {
        stock.send(List.of(half("1"), half("2")));
        assertThat(fixture.delivered()).containsExactly("1", "2");
    }

    @Test
    void aDelayedHalfMessageIsNotDeliveredByItsCommit() throws Exception {
        Message delayed = half("lost");
        delayed.setDelayTimeLevel(1);
        end(stock.send(delayed), GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        Message later = fixture.message("later");
        later.setDelayTimeLevel(1);
        stock.send(later);

        eventually().until(() -> fixture.delivered().contains("later"));
        assertThat(fixture.delivered()).containsExactly("later");
    }

    @Test
    void aHalfMessageShowsInALightQueueAtOnce() throws Exception {
        String lightQueue = "%LMQ%" + fixture.topic;
        Message message = half("early");
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_INNER_MULTI_DISPATCH, lightQueue);
        stock.send(message);
        assertThat(fixture.broker.admin().read(lightQueue, 0))
                .as("on %s", version)
                .isNotEmpty();
    }

    @Test
    void aCommitIntoADeletedTopicSucceedsAndASendDoesNot() throws Exception {
        SendResult half = stock.send(half("astray"));
        fixture.broker.admin().deleteTopic(fixture.topic);

        assertThat(end(half, GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE)).isEqualTo(ResponseCode.SUCCESS);
        assertThatThrownBy(() -> stock.send(fixture.message("refused"), fixture.queue(0)))
                .isInstanceOfSatisfying(
                        MQBrokerException.class,
                        refusal -> assertThat(refusal.getResponseCode()).isEqualTo(ResponseCode.TOPIC_NOT_EXIST));
    }

    @Test
    void aCommittedHalfMessageIsLostIfAConsumerPassesItOn() throws Exception {
        end(stock.send(half("marked")), GROUP, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        Message consumed = fixture.broker.delivered(fixture.topic).get(0);
        String next = fixture.broker.newTopic("next");

        consumed.setTopic(next);

        assertThat(stock.send(consumed).getSendStatus()).isEqualTo(SendStatus.SEND_OK);
        assertThat(fixture.broker.delivered(next)).isEmpty();
    }

    private Message half(String body) {
        Message message = fixture.message(body);
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_TRANSACTION_PREPARED, "true");
        MessageAccessor.putProperty(message, MessageConst.PROPERTY_PRODUCER_GROUP, GROUP);
        // Discarded at the first check-back, so that it does not keep the shared broker busy.
        MessageAccessor.putProperty(
                message,
                MessageConst.PROPERTY_TRANSACTION_CHECK_TIMES,
                Integer.toString(SharedServers.CHECKS_BEFORE_DISCARD));
        return message;
    }

    private int end(SendResult half, String group, int outcome) throws Exception {
        EndTransactionRequestHeader header = new EndTransactionRequestHeader();
        header.setProducerGroup(group);
        header.setMsgId(half.getMsgId());
        header.setCommitLogOffset(
                MessageDecoder.decodeMessageId(half.getOffsetMsgId()).getOffset());
        header.setTranStateTableOffset(half.getQueueOffset());
        header.setCommitOrRollback(outcome);
        RocketMqAdmin admin = fixture.broker.admin();
        return admin.api()
                .getRemotingClient()
                .invokeSync(
                        admin.brokerAddress(),
                        RemotingCommand.createRequestCommand(RequestCode.END_TRANSACTION, header),
                        60_000)
                .getCode();
    }
}
