package dev.tenon.bench;

import java.time.Duration;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;

/** The CPU time that each of this JVM's descendants has used, by process id. */
record Cpu(Map<Long, Duration> used) {
    static Cpu now() {
        return new Cpu(ProcessHandle.current()
                .descendants()
                .collect(Collectors.toMap(
                        ProcessHandle::pid,
                        process -> process.info().totalCpuDuration().orElse(Duration.ZERO))));
    }

    /** What the chosen processes have used since the earlier reading. */
    Duration since(Cpu earlier, LongPredicate chosen) {
        return used.entrySet().stream()
                .filter(entry -> chosen.test(entry.getKey()))
                .map(entry -> entry.getValue().minus(earlier.used.getOrDefault(entry.getKey(), Duration.ZERO)))
                .reduce(Duration.ZERO, Duration::plus);
    }
}
