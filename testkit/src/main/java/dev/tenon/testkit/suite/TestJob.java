package dev.tenon.testkit.suite;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Directories;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.suite.TestResult.Verdict;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Tests of one module that share a JVM.
 *
 * @param tests each a class's full name, with {@code #method} for one of its tests
 */
record TestJob(String name, Path directory, String classPath, List<String> tests) {
    /** JUnit ends a test after five minutes, so only a test that ignores interrupts gets this far. */
    private static final Duration PATIENCE = Duration.ofMinutes(40);

    record Report(TestJob job, List<TestResult> results, Path log, Duration duration) {}

    /** A JVM that ends early or hangs counts as one more failure. */
    Report run(boolean withSlowTests, List<String> jvmOptions) throws IOException, InterruptedException {
        long start = System.nanoTime();
        try (Scratch scratch = new Scratch("results")) {
            Path file = Files.createFile(scratch.resolve("results"));
            ChildProcess jvm = start(file, withSlowTests, jvmOptions);
            try (jvm) {
                while (jvm.isAlive() && System.nanoTime() - start < PATIENCE.toNanos()) {
                    Thread.sleep(100);
                }
            }
            String text = Files.readString(file);
            List<String> lines =
                    text.substring(0, text.lastIndexOf('\n') + 1).lines().toList();
            List<TestResult> results = new ArrayList<>();
            lines.stream()
                    .filter(line -> !line.equals(TestJvm.END))
                    .forEach(line -> results.add(TestResult.parse(line)));
            if (!lines.contains(TestJvm.END)) {
                String output = jvm.output();
                results.add(new TestResult(
                        Verdict.FAILED,
                        name,
                        "Its JVM ended before its tests did, with status " + jvm.awaitExit() + ". Its log ends:\n"
                                + output.substring(Math.max(0, output.length() - 2_000))));
            }
            return new Report(this, results, jvm.log(), Duration.ofNanos(System.nanoTime() - start));
        }
    }

    private ChildProcess start(Path results, boolean withSlowTests, List<String> jvmOptions) {
        // For TestJvm, in the modules that the testkit itself depends on.
        Path testkit = Directories.repository().resolve("testkit/target/classes");
        return ChildJvm.plain(TestJvm.class.getName())
                .under("sh", "-c", "cd \"$0\" && exec \"$@\"", directory.toString())
                .classPath(classPath + File.pathSeparator + testkit)
                // As the parent pom has them for Surefire.
                .options("-ea", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
                .property("tenon.root", Directories.repository())
                .property("junit.jupiter.execution.timeout.default", "5m")
                .options(jvmOptions.toArray(String[]::new))
                .arguments(results.toString(), withSlowTests ? TestJvm.ALL : TestJvm.QUICK)
                .arguments(tests.toArray(String[]::new))
                .start("tests-" + name.replaceAll("[^\\w-]+", "-"));
    }
}
