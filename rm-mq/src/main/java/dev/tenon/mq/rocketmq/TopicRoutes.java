package dev.tenon.mq.rocketmq;

import dev.tenon.mq.internal.KnownDestinations;
import dev.tenon.mq.internal.LruMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.jspecify.annotations.Nullable;

/** Which topics and queues take messages. Topics are named with their namespace. Thread-safe. */
final class TopicRoutes implements AutoCloseable {
    private static final int MAX_TOPICS = 10_000;

    private static final class TopicQueues {
        /** As the name server last listed them. It leaves out a broker that is down. Never empty. */
        volatile List<MessageQueue> queues;

        final Set<MessageQueue> everListed = ConcurrentHashMap.newKeySet();
        final Set<List<String>> acceptedTypes = ConcurrentHashMap.newKeySet();

        TopicQueues(List<MessageQueue> queues) {
            this.queues = queues;
        }

        boolean wasOrIsListed(MessageQueue queue) {
            List<MessageQueue> listed = queues;
            return listed.contains(queue)
                    || (everListed.contains(queue)
                            && listed.stream()
                                    .noneMatch(other -> other.getBrokerName().equals(queue.getBrokerName())));
        }
    }

    private final DefaultMQProducer settings;
    private final StockSends stock;
    private final ProbeMessages probes;
    private final BrokerHealth health;
    private final KnownDestinations<String, TopicQueues> known;
    private final Map<String, TopicQueues> lastSeen = LruMap.withMaxSize(MAX_TOPICS);

    TopicRoutes(String resource, DefaultMQProducer settings, StockSends stock, BrokerHealth health) {
        this.settings = settings;
        this.stock = stock;
        this.health = health;
        probes = new ProbeMessages(stock);
        // The name server also forgets a topic whose brokers are down, so only a broker can say that it is gone.
        known = new KnownDestinations<>(resource, this::lookUp, failure -> !(failure instanceof MQBrokerException));
    }

    /**
     * Checks that a send has somewhere to go, mostly without a round trip.
     *
     * @return the chosen queue, or else any
     */
    MessageQueue check(String name, List<String> typeProperties, @Nullable MessageQueue chosen, long timeoutMillis)
            throws MQClientException, MQBrokerException, InterruptedException {
        TopicQueues topic = withClientExceptions(() -> known.get(name));
        if (chosen != null && !topic.wasOrIsListed(chosen)) {
            topic = withClientExceptions(() -> known.reload(name));
            if (!topic.wasOrIsListed(chosen)) {
                throw new MQClientException("There is no " + describe(chosen) + " that takes messages.", null);
            }
        }
        MessageQueue queue = chosen == null ? pick(topic.queues, random(topic.queues), Set.of()) : chosen;
        if (!topic.acceptedTypes.contains(typeProperties)
                && health.isUp(queue.getBrokerName())
                && isAccepted(queue, typeProperties, timeoutMillis)) {
            topic.acceptedTypes.add(typeProperties);
        }
        return queue;
    }

    /** Where a message that may go to any queue should go: the usual one, if that will do or no other will. */
    MessageQueue anyQueue(MessageQueue usual, Set<String> failedBrokers) throws InterruptedException {
        List<MessageQueue> queues = queuesOrNone(usual.getTopic());
        return queues.isEmpty() ? usual : pick(queues, queues.contains(usual) ? usual : random(queues), failedBrokers);
    }

    /** The queue of that name, or else the same stand-in each time, so that a redirected lane keeps its order. */
    MessageQueue nearestQueue(MessageQueue wanted) throws InterruptedException {
        List<MessageQueue> queues = queuesOrNone(wanted.getTopic());
        return queues.isEmpty() || queues.contains(wanted)
                ? wanted
                : queues.get(Math.floorMod(wanted.hashCode(), queues.size()));
    }

    /** The next send to the topic asks again. */
    void forget(String name) {
        known.forget(name);
        lastSeen.remove(name);
    }

    static String describe(MessageQueue queue) {
        return "queue " + queue.getQueueId() + " of topic " + queue.getTopic() + " on " + queue.getBrokerName();
    }

    @Override
    public void close() {
        known.close();
    }

    /** False if the broker gave no verdict. */
    private boolean isAccepted(MessageQueue queue, List<String> typeProperties, long timeoutMillis)
            throws MQBrokerException, InterruptedException {
        try {
            probes.requireAccepted(queue, typeProperties, timeoutMillis);
            return true;
        } catch (MQBrokerException refusal) {
            BrokerRefusal answer = BrokerRefusal.of(refusal);
            if (answer == BrokerRefusal.WRONG_TOPIC_TYPE) {
                throw new MQBrokerException(
                        refusal.getResponseCode(),
                        refusal.getErrorMessage() + ". Tenon publishes a committed message as a plain send would."
                                + " Give topic " + queue.getTopic() + " that message.type, or MIXED.");
            }
            if (answer != BrokerRefusal.UNAVAILABLE) {
                throw refusal;
            }
            health.noteFailure(queue, typeProperties, refusal);
        } catch (MQClientException | RemotingException e) {
            health.noteFailure(queue, typeProperties, e);
        }
        return false;
    }

    private MessageQueue pick(List<MessageQueue> queues, MessageQueue preferred, Set<String> failedBrokers) {
        if (isOpen(preferred, failedBrokers)) {
            return preferred;
        }
        List<MessageQueue> open =
                queues.stream().filter(queue -> isOpen(queue, failedBrokers)).toList();
        return open.isEmpty() ? preferred : random(open);
    }

    private boolean isOpen(MessageQueue queue, Set<String> failedBrokers) {
        return !failedBrokers.contains(queue.getBrokerName()) && health.isUp(queue.getBrokerName());
    }

    private static MessageQueue random(List<MessageQueue> queues) {
        return queues.get(ThreadLocalRandom.current().nextInt(queues.size()));
    }

    private List<MessageQueue> queuesOrNone(String name) throws InterruptedException {
        try {
            return withClientExceptions(() -> known.get(name)).queues;
        } catch (MQClientException | MQBrokerException noRoute) {
            return List.of();
        }
    }

    private TopicQueues lookUp(String name)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        List<MessageQueue> found;
        try {
            found = settings.fetchPublishMessageQueues(name);
        } catch (MQClientException e) {
            if (!(e.getCause() instanceof MQClientException answer)
                    || answer.getResponseCode() != ResponseCode.TOPIC_NOT_EXIST) {
                throw e;
            }
            TopicQueues before = lastSeen.get(name);
            if (before != null) {
                requireNotDeleted(random(before.queues));
                throw e;
            }
            found = stock.queuesOf(name, settings.getSendMsgTimeout());
        }
        List<MessageQueue> queues = found.stream()
                .map(queue -> new MessageQueue(name, queue.getBrokerName(), queue.getQueueId()))
                .toList();

        TopicQueues topic = lastSeen.computeIfAbsent(name, unused -> new TopicQueues(queues));
        topic.everListed.addAll(queues);
        topic.queues = queues;
        return topic;
    }

    private void requireNotDeleted(MessageQueue queue)
            throws MQClientException, RemotingException, MQBrokerException, InterruptedException {
        try {
            probes.requireAccepted(queue, List.of(), settings.getSendMsgTimeout());
        } catch (MQBrokerException refusal) {
            if (BrokerRefusal.of(refusal) == BrokerRefusal.NO_SUCH_TOPIC) {
                lastSeen.remove(queue.getTopic());
                throw refusal;
            }
        }
    }

    private static TopicQueues withClientExceptions(Callable<TopicQueues> question)
            throws MQClientException, MQBrokerException, InterruptedException {
        try {
            return question.call();
        } catch (MQClientException | MQBrokerException | InterruptedException e) {
            throw e;
        } catch (Exception e) {
            throw new MQClientException("Cannot find the topic's queues: " + e, e);
        }
    }
}
