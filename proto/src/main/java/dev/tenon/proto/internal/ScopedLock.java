package dev.tenon.proto.internal;

import java.util.concurrent.locks.ReentrantLock;

/** A lock for try-with-resources. Unlike {@code synchronized}, it does not pin a virtual thread that waits in it. */
public final class ScopedLock extends ReentrantLock implements AutoCloseable {
    @SuppressWarnings("LockNotBeforeTry") // The caller's try closes it.
    public ScopedLock acquire() {
        lock();
        return this;
    }

    public void run(Runnable change) {
        try (ScopedLock locked = acquire()) {
            change.run();
        }
    }

    @Override
    public void close() {
        unlock();
    }
}
