package dev.tenon.client;

import org.jspecify.annotations.Nullable;

/** Work with a result. What it throws reaches the caller unwrapped. */
@FunctionalInterface
public interface Computation<T extends @Nullable Object, E extends Throwable> {
    T call() throws E;
}
