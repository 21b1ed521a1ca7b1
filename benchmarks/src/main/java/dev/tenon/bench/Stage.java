package dev.tenon.bench;

import dev.tenon.bench.load.Owner;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;

/** Owns processes and directories, for a whole run or for one workload. Threads may start them side by side. */
final class Stage extends Owner {
    /** For every coordinator and application. One collector thread suits a small machine that many JVMs share. */
    private static final List<String> JVM_OPTIONS =
            List.of("-Xms2g", "-Xmx2g", "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages");

    private final Map<Object, FutureTask<?>> started = new ConcurrentHashMap<>();
    private final List<String> moreJvmOptions;

    Stage(List<String> moreJvmOptions) {
        this.moreJvmOptions = moreJvmOptions;
    }

    String[] jvmOptions() {
        return Stream.concat(JVM_OPTIONS.stream(), moreJvmOptions.stream()).toArray(String[]::new);
    }

    /** What the first call with this key started. */
    <T> T once(Object key, Class<T> type, Callable<T> start) throws InterruptedException, ExecutionException {
        FutureTask<?> task = started.computeIfAbsent(key, absent -> new FutureTask<>(start));
        task.run();
        return type.cast(task.get());
    }
}
