package dev.tenon.mq.rocketmq;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.route.TopicRouteData;

/**
 * What one batch of phase two has learned of topics and brokers. It asks the name server itself, once for each topic,
 * because the client's own routes lag by half a minute and outlive a deleted topic. Thread-safe.
 */
final class Routes {
    private final MQClientInstance instance;
    private final Map<String, Optional<List<MessageQueue>>> writableByTopic = new ConcurrentHashMap<>();
    private final Map<String, RemotingException> failureByBroker = new ConcurrentHashMap<>();

    Routes(MQClientInstance instance) {
        this.instance = instance;
    }

    /** With no name server in reach, the queue has the benefit of the doubt. */
    boolean isWritable(MessageQueue queue) {
        return writable(queue.getTopic()).map(queues -> queues.contains(queue)).orElse(true);
    }

    /** Where a message that may go to any queue should go. If no other will do, that is the one it had. */
    MessageQueue anyQueue(MessageQueue usual) {
        List<MessageQueue> open = writable(usual.getTopic()).orElse(List.of()).stream()
                .filter(queue -> !failureByBroker.containsKey(queue.getBrokerName()))
                .toList();
        return open.isEmpty() || open.contains(usual)
                ? usual
                : open.get(ThreadLocalRandom.current().nextInt(open.size()));
    }

    /** The queue of that name, or else the same stand-in each time, so that a redirected lane keeps its order. */
    MessageQueue nearestQueue(MessageQueue wanted) {
        List<MessageQueue> queues = writable(wanted.getTopic()).orElse(List.of());
        return queues.isEmpty() || queues.contains(wanted)
                ? wanted
                : queues.get(Math.floorMod(wanted.hashCode(), queues.size()));
    }

    /**
     * The address of the queue's master, which the client then knows too.
     *
     * @throws RemotingException if there is none, or it has failed in this batch
     */
    String address(MessageQueue queue) throws RemotingException {
        String broker = queue.getBrokerName();
        requireResponsive(broker);
        if (!isWritable(queue)) {
            // Each broker has a topic of its own name, which leads to it when the message's topic no longer does.
            writable(broker);
        }
        String address = instance.findBrokerAddressInPublish(instance.getBrokerNameFromMessageQueue(queue));
        if (address == null) {
            throw new RemotingException("The name server knows no master for broker " + broker);
        }
        return address;
    }

    /** Spares the rest of the batch a timeout each. */
    void noteFailure(String broker, RemotingException failure) {
        failureByBroker.putIfAbsent(broker, failure);
    }

    void requireResponsive(String broker) throws RemotingException {
        RemotingException failure = failureByBroker.get(broker);
        if (failure != null) {
            throw failure;
        }
    }

    private Optional<List<MessageQueue>> writable(String topic) {
        return writableByTopic.computeIfAbsent(topic, this::fetch);
    }

    private Optional<List<MessageQueue>> fetch(String topic) {
        try {
            TopicRouteData route = instance.getMQClientAPIImpl()
                    .getTopicRouteInfoFromNameServer(
                            topic, instance.getClientConfig().getMqClientApiTimeout(), false);
            if (route.topicRouteDataChanged(instance.getTopicRouteTable().get(topic))) {
                instance.updateTopicRouteInfoFromNameServer(topic);
            }
            return Optional.of(MQClientInstance.topicRouteData2TopicPublishInfo(topic, route)
                    .getMessageQueueList());
        } catch (MQClientException e) {
            return e.getResponseCode() == ResponseCode.TOPIC_NOT_EXIST ? Optional.of(List.of()) : Optional.empty();
        } catch (RemotingException | IllegalStateException nameServerDown) {
            return Optional.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
    }
}
