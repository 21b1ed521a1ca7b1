package dev.tenon.bench;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Start time and idle memory of each server, on an empty directory and with no JVM options. */
final class Footprint {
    private static final Duration IDLE = Duration.ofSeconds(5);

    private record Sample(double seconds, double megabytes) {}

    private Footprint() {}

    static void report(int runs) throws Exception {
        List<Sample> tenon = new ArrayList<>();
        List<Sample> seata = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            try (Stage stage = new Stage(List.of())) {
                tenon.add(sample(
                        TenonServers.node(stage, TenonServers.freeAddress(), TenonVersion.CURRENT),
                        TenonServers.READY));
                seata.add(sample(SeataServers.jvm(stage, SeataServers.Node.free()), SeataServers.READY));
            }
        }
        double tenonSeconds = print("Tenon", tenon);
        double seataSeconds = print("Seata", seata);
        System.out.printf(Locale.ROOT, "ratio=%.2f%n", seataSeconds / tenonSeconds);
    }

    private static Sample sample(ChildJvm server, String ready) throws IOException, InterruptedException {
        long start = System.nanoTime();
        try (ChildProcess process = server.start("footprint")) {
            process.awaitLine(ready);
            double seconds = (System.nanoTime() - start) / 1e9;
            Thread.sleep(IDLE.toMillis());
            String resident = Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
                    .filter(line -> line.startsWith("VmRSS:"))
                    .findFirst()
                    .orElseThrow();
            return new Sample(seconds, Long.parseLong(resident.replaceAll("\\D", "")) / 1024.0);
        }
    }

    private static double print(String name, List<Sample> samples) {
        double seconds = Report.median(samples.stream().mapToDouble(Sample::seconds));
        System.out.printf(
                Locale.ROOT,
                "%s is ready in %.2f s and idles in %.0f MB%n",
                name,
                seconds,
                Report.median(samples.stream().mapToDouble(Sample::megabytes)));
        return seconds;
    }
}
