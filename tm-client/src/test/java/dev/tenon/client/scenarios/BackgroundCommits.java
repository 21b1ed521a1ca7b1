package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Tenon;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Commits transactions in the background until it is checked. */
final class BackgroundCommits implements AutoCloseable {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final List<String> acknowledged = new CopyOnWriteArrayList<>();
    private final RecordingResourceManager notes;
    private final Future<?> running;
    private volatile boolean stopped;

    BackgroundCommits(Tenon tenon) {
        notes = new RecordingResourceManager(tenon);
        running = thread.submit(() -> {
            for (int i = 0; !stopped; i++) {
                String text = "note " + i;
                tenon.run(() -> {
                    notes.write("row");
                    notes.send(text);
                });
                acknowledged.add(text);
                // Leaves the processor to the coordinators that are starting.
                Thread.sleep(10);
            }
            return null;
        });
    }

    void awaitMore(int count) {
        int goal = acknowledged.size() + count;
        eventually().until(() -> acknowledged.size() >= goal || running.isDone());
    }

    void assertThatNoneFailedOrWasLost() throws Exception {
        awaitMore(5);
        stopped = true;
        running.get();
        eventually().untilAsserted(() -> assertThat(notes.committed).containsAll(acknowledged));
        assertThat(notes.undone).isEmpty();
    }

    @Override
    public void close() {
        stopped = true;
        thread.shutdownNow();
    }
}
