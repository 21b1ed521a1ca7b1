package dev.tenon.mq.rocketmq;

import dev.tenon.mq.internal.DaemonPool;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A circuit breaker for each broker. One that has failed gets only probes until it recovers: a frozen broker, or one
 * that lacks its replica, would keep a copy of a real message for each retry. Thread-safe.
 */
final class BrokerHealth implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(BrokerHealth.class);
    private static final long PROBE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long PROBE_WAIT_MILLIS = 200;

    /** Then a real message is tried again, in case only the probes fail. */
    private static final long LONGEST_OUTAGE_NANOS = TimeUnit.MINUTES.toNanos(5);

    private static final class Outage {
        final MessageQueue queue;
        final List<String> typeProperties;
        final String reason;
        final boolean storesUnsafely;
        final long sinceNanos = System.nanoTime();
        long probeAtNanos = sinceNanos;
        Future<?> probe = CompletableFuture.completedFuture(true);

        Outage(MessageQueue queue, List<String> typeProperties, String reason, boolean storesUnsafely) {
            this.queue = queue;
            this.typeProperties = typeProperties;
            this.reason = reason;
            this.storesUnsafely = storesUnsafely;
        }
    }

    private final DefaultMQProducer settings;
    private final StockSends stock;
    private final ProbeMessages probes;
    private final ExecutorService pool;
    private final Map<String, Outage> outages = new ConcurrentHashMap<>();

    BrokerHealth(String resource, DefaultMQProducer settings, StockSends stock) {
        this.settings = settings;
        this.stock = stock;
        probes = new ProbeMessages(stock);
        pool = DaemonPool.named("tenon-" + resource + "-probe");
    }

    void noteFailure(MessageQueue queue, List<String> typeProperties, Exception failure) {
        String reason = String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
        outages.putIfAbsent(queue.getBrokerName(), new Outage(queue, typeProperties, reason, false));
    }

    /** The broker has stored a message, but not as safely as it is set to. */
    void noteUnsafeWrite(MessageQueue queue, List<String> typeProperties, String reason) {
        outages.put(queue.getBrokerName(), new Outage(queue, typeProperties, reason, true));
    }

    boolean isUp(String broker) {
        Outage outage = outages.get(broker);
        if (outage != null) {
            Future<?> unused = probeIfDue(outage);
        }
        return outage == null;
    }

    /** Gives a broker that has failed a moment to answer a probe. */
    void requireUp(String broker) throws RemotingException, InterruptedException {
        Outage outage = outages.get(broker);
        if (outage == null) {
            return;
        }
        boolean due;
        Future<?> probe;
        synchronized (outage) {
            due = outage.probe.isDone();
            probe = probeIfDue(outage);
        }
        try {
            probe.get(due ? PROBE_WAIT_MILLIS : 0, TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException e) {
            LOG.debug("Broker {} has not answered a probe.", broker, e);
        }
        if (outages.containsKey(broker)) {
            throw new RemotingException(outage.reason);
        }
    }

    @Override
    public void close() {
        pool.shutdown();
    }

    private Future<?> probeIfDue(Outage outage) {
        synchronized (outage) {
            long now = System.nanoTime();
            if (now - outage.sinceNanos > LONGEST_OUTAGE_NANOS) {
                end(outage);
            } else if (outage.probe.isDone() && now - outage.probeAtNanos >= 0) {
                outage.probeAtNanos = now + PROBE_INTERVAL_NANOS;
                try {
                    outage.probe = pool.submit(() -> hasRecovered(outage) && end(outage));
                } catch (RejectedExecutionException closed) {
                    LOG.debug("Broker {} is not probed: the producer has shut down.", outage.queue.getBrokerName());
                }
            }
            return outage.probe;
        }
    }

    private boolean hasRecovered(Outage outage) throws MQClientException, RemotingException, InterruptedException {
        long timeoutMillis = settings.getSendMsgTimeout();
        try {
            try {
                probes.requireAccepted(outage.queue, outage.typeProperties, timeoutMillis);
            } catch (MQClientException noAddress) {
                // Each broker has a topic of its own name, which leads to it when the message's topic no longer does.
                stock.queuesOf(outage.queue.getBrokerName(), timeoutMillis);
                probes.requireAccepted(outage.queue, outage.typeProperties, timeoutMillis);
            }
            return !outage.storesUnsafely || probes.write(outage.queue, timeoutMillis) == SendStatus.SEND_OK;
        } catch (MQBrokerException refusal) {
            return BrokerRefusal.of(refusal) != BrokerRefusal.UNAVAILABLE;
        }
    }

    private boolean end(Outage outage) {
        return outages.remove(outage.queue.getBrokerName(), outage);
    }
}
