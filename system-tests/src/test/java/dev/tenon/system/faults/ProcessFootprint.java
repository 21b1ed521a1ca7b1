package dev.tenon.system.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.testkit.ChildProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Measures a process from outside, in megabytes. */
final class ProcessFootprint {
    private static final double MEGABYTE = 1 << 20;
    private static final Pattern TOTAL = Pattern.compile("(?m)^Total\\s+\\d+\\s+(\\d+)");

    private ProcessFootprint() {}

    /** What is left after a full collection. */
    static double heap(ChildProcess process) throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        Process histogram = new ProcessBuilder(jcmd, Long.toString(process.pid()), "GC.class_histogram")
                .redirectErrorStream(true)
                .start();
        String output = new String(histogram.getInputStream().readAllBytes(), UTF_8);
        Matcher total = TOTAL.matcher(output);
        if (!total.find()) {
            throw new IOException(
                    "Cannot measure the heap of the process that logs to " + process.log() + ": " + output);
        }
        return Long.parseLong(total.group(1)) / MEGABYTE;
    }

    static double disk(Path directory) {
        return bytes(directory.toFile()) / MEGABYTE;
    }

    /** Uses {@code File}, which does not throw when a file is deleted meanwhile. */
    private static long bytes(File file) {
        File[] children = file.listFiles();
        return children == null
                ? file.length()
                : Arrays.stream(children).mapToLong(ProcessFootprint::bytes).sum();
    }
}
