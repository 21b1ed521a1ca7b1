package dev.tenon.mq.internal;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** A thread-safe map that drops its least recently used entry when it is full. */
public final class LruMap {
    private LruMap() {}

    public static <K, V> Map<K, V> withMaxSize(int maxSize) {
        return Collections.synchronizedMap(new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
                return size() > maxSize;
            }
        });
    }
}
