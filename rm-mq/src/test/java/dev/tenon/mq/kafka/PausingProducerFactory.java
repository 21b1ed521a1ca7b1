package dev.tenon.mq.kafka;

import static org.awaitility.Awaitility.await;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;

/** Makes real transactional producers, and can freeze the publisher's thread at one step, as a long pause would. */
final class PausingProducerFactory implements Function<Map<String, Object>, Producer<byte[], byte[]>>, AutoCloseable {
    enum Step {
        BEFORE_INIT,
        BEFORE_BEGIN,
        BEFORE_COMMIT,
        AFTER_COMMIT
    }

    private final AtomicInteger countdown = new AtomicInteger();
    private final CompletableFuture<Thread> reached = new CompletableFuture<>();
    private final CompletableFuture<Void> released = new CompletableFuture<>();
    private final AtomicInteger commits = new AtomicInteger();
    private volatile Step armed;

    void freezeAt(Step step) {
        freezeAt(step, 1);
    }

    /** Freezes when the step is reached for the given time from now. */
    void freezeAt(Step step, int occurrence) {
        countdown.set(occurrence);
        armed = step;
    }

    void awaitFrozen() {
        await().atMost(Duration.ofSeconds(90)).until(reached::isDone);
    }

    void wake() {
        released.complete(null);
    }

    /** Waits until the thread that was frozen has left the publisher, whatever it did on the way. */
    void awaitPublisherDone() {
        Thread thread = reached.join();
        await().atMost(Duration.ofSeconds(90))
                .until(() -> Arrays.stream(thread.getStackTrace())
                        .noneMatch(frame -> frame.getClassName().equals(KafkaPublisher.class.getName())));
    }

    int commits() {
        return commits.get();
    }

    @Override
    @SuppressWarnings("unchecked")
    public Producer<byte[], byte[]> apply(Map<String, Object> config) {
        Producer<byte[], byte[]> real = new KafkaProducer<>(config);
        return (Producer<byte[], byte[]>) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Producer.class}, (proxy, method, arguments) -> {
                    switch (method.getName()) {
                        case "initTransactions" -> pass(Step.BEFORE_INIT);
                        case "beginTransaction" -> pass(Step.BEFORE_BEGIN);
                        case "commitTransaction" -> {
                            real.flush();
                            pass(Step.BEFORE_COMMIT);
                            real.commitTransaction();
                            commits.incrementAndGet();
                            pass(Step.AFTER_COMMIT);
                            return null;
                        }
                        default -> {}
                    }
                    try {
                        return method.invoke(real, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    private void pass(Step step) {
        if (step == armed && countdown.decrementAndGet() == 0) {
            reached.complete(Thread.currentThread());
            released.join();
        }
    }

    @Override
    public void close() {
        wake();
    }
}
