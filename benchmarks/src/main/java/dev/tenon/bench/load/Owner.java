package dev.tenon.bench.load;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Closes what it is given, in reverse order. */
public class Owner implements AutoCloseable {
    private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();

    public final <T extends AutoCloseable> T own(T resource) {
        owned.push(resource);
        return resource;
    }

    @Override
    public final void close() throws Exception {
        while (!owned.isEmpty()) {
            owned.pop().close();
        }
    }
}
