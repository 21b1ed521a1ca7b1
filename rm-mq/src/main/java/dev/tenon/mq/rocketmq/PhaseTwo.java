package dev.tenon.mq.rocketmq;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.Work;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.impl.producer.DefaultMQProducerImpl;
import org.jspecify.annotations.Nullable;

/** Finishes a producer's branches: the lanes of a commit side by side, and each lane in order. */
final class PhaseTwo implements ResourceManager, AutoCloseable {
    /** Waking a thread for fewer lanes costs more than it saves. */
    private static final int LANES_PER_THREAD = 2;

    private final String name;
    private final DefaultMQProducerImpl producer;
    private final HalfMessages halves;
    private final ExecutorService pool;

    PhaseTwo(String name, DefaultMQProducerImpl producer, HalfMessages halves) {
        this.name = name;
        this.producer = producer;
        this.halves = halves;
        pool = DaemonPool.named("tenon-" + name + "-deliver");
    }

    @Override
    public String name() {
        return name;
    }

    /** This kind of namespace travels with each request, so an instance in another one would deliver to its own. */
    @Override
    public String identity() {
        String namespace = producer.getDefaultMQProducer().getNamespaceV2();
        return namespace == null || namespace.isEmpty() ? "rocketmq" : "rocketmq:" + namespace;
    }

    /** A batch that waits for a silent broker leaves room for one to the others. */
    @Override
    public int commitSlots() {
        return 2;
    }

    @Override
    public void finish(Work work) throws Exception {
        if (work.isCommit()) {
            commit(work.items());
        } else {
            rollBack(work.items());
        }
    }

    @Override
    public void close() {
        pool.shutdown();
    }

    private void rollBack(List<Work.Item> items) throws InvalidProtocolBufferException, InterruptedException {
        for (Work.Item item : items) {
            halves.cancel(StoredMessages.parse(item.payload()));
            item.done();
        }
    }

    private void commit(List<Work.Item> items) throws Exception {
        Queue<List<Work.Item>> lanes = lanes(items);
        Routes routes = new Routes(producer.getMqClientFactory());
        AtomicReference<@Nullable Exception> trouble = new AtomicReference<>();
        Runnable deliverLanes = () -> {
            for (List<Work.Item> lane = lanes.poll(); lane != null; lane = lanes.poll()) {
                try {
                    deliver(lane, routes);
                } catch (InterruptedException e) {
                    trouble.set(e);
                    lanes.clear();
                } catch (Exception e) {
                    trouble.compareAndSet(null, e);
                }
            }
        };
        int helpers = Math.min(DaemonPool.THREADS, (lanes.size() - 1) / LANES_PER_THREAD);
        List<Future<?>> helping = new ArrayList<>();
        for (int i = 0; i < helpers; i++) {
            helping.add(pool.submit(deliverLanes));
        }
        deliverLanes.run();
        for (Future<?> helper : helping) {
            helper.get();
        }
        Exception failure = trouble.get();
        if (failure != null) {
            throw failure;
        }
    }

    private void deliver(List<Work.Item> lane, Routes routes) throws Exception {
        for (Work.Item item : lane) {
            if (!new Delivery(producer, halves, routes, item, StoredMessages.parse(item.payload())).run()) {
                return;
            }
        }
    }

    /** A message in no lane is a lane of its own. */
    private static Queue<List<Work.Item>> lanes(List<Work.Item> items) {
        Queue<List<Work.Item>> lanes = new ConcurrentLinkedQueue<>();
        Map<String, List<Work.Item>> named = new HashMap<>();
        for (Work.Item item : items) {
            List<Work.Item> lane = item.lane().isEmpty()
                    ? new ArrayList<>(1)
                    : named.computeIfAbsent(item.lane(), name -> new ArrayList<>());
            if (lane.isEmpty()) {
                lanes.add(lane);
            }
            lane.add(item);
        }
        return lanes;
    }
}
