package dev.tenon.system.faults;

import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Repeats a step on a thread of its own, while servers come and go. */
final class RepeatingStep implements AutoCloseable {
    @FunctionalInterface
    interface Step {
        void take() throws IOException, SQLException;
    }

    private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
    private final CompletableFuture<Boolean> running;

    RepeatingStep(Duration pause, Step step) {
        running = Deployment.inBackground(() -> {
            do {
                try {
                    step.take();
                } catch (IOException | SQLException serverStruck) {
                    // The next step starts afresh.
                }
            } while (!stopped.copy()
                    .completeOnTimeout(false, pause.toMillis(), TimeUnit.MILLISECONDS)
                    .join());
            return true;
        });
    }

    /** Waits for the step under way, and throws what ended the routine early, if anything did. */
    @Override
    public void close() {
        stopped.complete(true);
        running.join();
    }
}
