package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes news of undos to the listeners, off the event loop. News that comes while they run is merged. Thread-safe. */
final class UndoListeners {
    private static final Logger LOG = LoggerFactory.getLogger(UndoListeners.class);

    private final List<UndoListener> listeners = new CopyOnWriteArrayList<>();
    private final Executor workers;
    private final Set<Wire.TableName> untold = new LinkedHashSet<>();
    private @Nullable Runnable whenTold;
    private boolean running;

    UndoListeners(Executor workers) {
        this.workers = workers;
    }

    void add(UndoListener listener) {
        listeners.add(listener);
    }

    void remove(UndoListener listener) {
        listeners.remove(listener);
    }

    /** @param then runs afterwards, unless a later call's takes its place */
    synchronized void tell(List<Wire.TableName> tables, Runnable then) {
        if (listeners.isEmpty()) {
            then.run();
            return;
        }
        untold.addAll(tables);
        whenTold = then;
        if (!running) {
            running = true;
            try {
                workers.execute(this::tellAll);
            } catch (RejectedExecutionException closed) {
                LOG.debug("Dropped news of an undo: the client is closed.");
            }
        }
    }

    private void tellAll() {
        while (true) {
            List<Wire.TableName> tables;
            Runnable then;
            synchronized (this) {
                then = whenTold;
                if (then == null) {
                    running = false;
                    return;
                }
                whenTold = null;
                tables = List.copyOf(untold);
                untold.clear();
            }
            for (UndoListener listener : listeners) {
                try {
                    listener.undone(tables);
                } catch (RuntimeException | Error e) {
                    LOG.error("A cache could not be cleared after an undo.", e);
                }
            }
            then.run();
        }
    }
}
