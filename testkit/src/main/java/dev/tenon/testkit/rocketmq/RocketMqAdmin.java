package dev.tenon.testkit.rocketmq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.CommunicationMode;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.impl.consumer.PullResultExt;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.constant.PermName;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.common.sysflag.PullSysFlag;
import org.apache.rocketmq.common.topic.TopicValidator;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.header.PullMessageRequestHeader;
import org.apache.rocketmq.remoting.protocol.route.QueueData;
import org.jspecify.annotations.Nullable;

/** Manages the topics of a {@link RocketMqServer} and reads them, without a consumer group's delays. */
@SuppressWarnings("deprecation") // The client offers its lower layer by no other way.
public final class RocketMqAdmin {
    private static final int TIMEOUT_MILLIS = 60_000;
    private static final int READ_AND_WRITE = PermName.PERM_READ | PermName.PERM_WRITE;

    private final String nameServer;
    private final String broker;
    private final DefaultMQProducer producer;

    RocketMqAdmin(String nameServer, String broker, @Nullable RPCHook credentials) {
        this.nameServer = nameServer;
        this.broker = broker;
        producer = new DefaultMQProducer("testkit", credentials);
        producer.setNamesrvAddr(nameServer);
        producer.setSendMsgTimeout(TIMEOUT_MILLIS);
        unchecked(() -> {
            producer.start();
            return producer;
        });
    }

    public static String text(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    public String brokerAddress() {
        return broker;
    }

    /** The client's lower layer, for requests that this class lacks. */
    public MQClientAPIImpl api() {
        return producer.getDefaultMQProducerImpl().getMqClientFactory().getMQClientAPIImpl();
    }

    /** Creates the topic or changes its number of queues, and returns once producers can find that out. */
    public void createTopic(String topic, int queues) {
        createTopic(broker, RocketMqServer.BROKER_NAME, topic, queues);
    }

    void createTopic(String address, String brokerName, String topic, int queues) {
        unchecked(() -> {
            TopicConfig config = new TopicConfig(topic, queues, queues, READ_AND_WRITE);
            api().createTopic(address, TopicValidator.AUTO_CREATE_TOPIC_KEY_TOPIC, config, TIMEOUT_MILLIS);
            return await("a route to " + topic, () -> isRouted(topic) && queueCount(topic, brokerName) == queues);
        });
    }

    /** As the name server has it. */
    public int queueCount(String topic) {
        return queueCount(topic, RocketMqServer.BROKER_NAME);
    }

    private int queueCount(String topic, String brokerName) {
        return unchecked(() -> api().getTopicRouteInfoFromNameServer(topic, TIMEOUT_MILLIS).getQueueDatas().stream()
                .filter(queues -> queues.getBrokerName().equals(brokerName))
                .mapToInt(QueueData::getReadQueueNums)
                .sum());
    }

    public void deleteTopic(String topic) {
        unchecked(() -> {
            api().deleteTopicInBroker(broker, topic, TIMEOUT_MILLIS);
            api().deleteTopicInNameServer(nameServer, topic, TIMEOUT_MILLIS);
            return topic;
        });
    }

    /** Changes a setting of the running broker. It outlasts a restart. */
    public void configure(String setting, Object value) {
        Properties change = new Properties();
        change.setProperty(setting, value.toString());
        unchecked(() -> {
            api().updateBrokerConfig(broker, change, TIMEOUT_MILLIS);
            return change;
        });
    }

    /**
     * Every message that a consumer of the topic would get, in the order stored. All that the broker had acknowledged
     * before this call is included, so an empty answer proves something.
     */
    public List<MessageExt> delivered(String topic) {
        return unchecked(() -> {
            awaitDispatch();
            int queues = queueCount(topic);
            List<MessageExt> messages = new ArrayList<>();
            for (int queueId = 0; queueId < queues; queueId++) {
                readQueue(topic, queueId, true, messages);
            }
            messages.sort(Comparator.comparingLong(MessageExt::getCommitLogOffset));
            return messages;
        });
    }

    /**
     * Like {@link #delivered}, for one queue. It also reads the broker's own topics, which have no route. Compressed
     * bodies stay so, as those topics hold many copies of other tests' largest messages.
     */
    public List<MessageExt> read(String topic, int queueId) {
        return unchecked(() -> {
            awaitDispatch();
            List<MessageExt> messages = new ArrayList<>();
            readQueue(topic, queueId, false, messages);
            return messages;
        });
    }

    /** The broker fills its queues from its log in the background, in order: once this one shows, all before it do. */
    private void awaitDispatch() throws Exception {
        MessageQueue queue = new MessageQueue(RocketMqServer.BROKER_NAME, RocketMqServer.BROKER_NAME, 0);
        long offset =
                producer.send(new Message(queue.getTopic(), new byte[1]), queue).getQueueOffset();
        await("the broker's queues", () -> api().getMaxOffset(broker, queue, TIMEOUT_MILLIS) > offset);
    }

    private void readQueue(String topic, int queueId, boolean inflate, List<MessageExt> messages) throws Exception {
        PullMessageRequestHeader request = new PullMessageRequestHeader();
        request.setConsumerGroup(MixAll.TOOLS_CONSUMER_GROUP);
        request.setTopic(topic);
        request.setQueueId(queueId);
        request.setQueueOffset(0L);
        request.setMaxMsgNums(256);
        request.setSysFlag(PullSysFlag.buildSysFlag(false, false, true, false));
        request.setCommitOffset(0L);
        request.setSuspendTimeoutMillis(0L);
        request.setSubscription("*");
        request.setSubVersion(0L);
        // The broker stores a half message anew at each check-back, so the end of its queue may keep moving.
        long end = Long.MAX_VALUE;
        while (true) {
            var pulled =
                    (PullResultExt) api().pullMessage(broker, request, TIMEOUT_MILLIS, CommunicationMode.SYNC, null);
            if (pulled.getMessageBinary() != null) {
                messages.addAll(
                        MessageDecoder.decodesBatch(ByteBuffer.wrap(pulled.getMessageBinary()), true, inflate, true));
            }
            end = Math.min(end, pulled.getMaxOffset());
            if (pulled.getNextBeginOffset() >= end) {
                return;
            }
            request.setQueueOffset(pulled.getNextBeginOffset());
        }
    }

    boolean isRouted(String topic) {
        return unchecked(() -> {
            try {
                return api().getTopicRouteInfoFromNameServer(topic, TIMEOUT_MILLIS, false) != null;
            } catch (MQClientException noSuchTopic) {
                return false;
            }
        });
    }

    void close() {
        producer.shutdown();
    }

    private static boolean await(String what, Callable<Boolean> reached) throws Exception {
        long start = System.nanoTime();
        while (!reached.call()) {
            if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start) > TIMEOUT_MILLIS) {
                throw new IllegalStateException("Gave up waiting for " + what);
            }
            Thread.sleep(5);
        }
        return true;
    }

    private static <T> T unchecked(Callable<T> request) {
        try {
            return request.call();
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new IllegalStateException("A request to RocketMQ failed: " + e, e);
        }
    }
}
