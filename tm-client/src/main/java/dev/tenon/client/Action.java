package dev.tenon.client;

/** Work with no result. What it throws reaches the caller unwrapped. */
@FunctionalInterface
public interface Action<E extends Throwable> {
    void run() throws E;
}
