package dev.tenon.testkit.suite;

import dev.tenon.testkit.Directories;
import dev.tenon.testkit.SharedBrokers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The second half of {@code scripts/test}, with its arguments: runs the tests of what Maven has built. */
final class SuiteRun {
    /** More than the cores, because tests often wait for a timeout or an election. */
    private static final int JVMS =
            Integer.getInteger("tenon.jvms", Math.min(Runtime.getRuntime().availableProcessors() + 2, 6));

    private SuiteRun() {}

    public static void main(String[] arguments) {
        int status = 2;
        try {
            status = run(List.of(arguments)) ? 0 : 1;
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage());
        } catch (IOException | InterruptedException | ExecutionException | RuntimeException e) {
            System.err.println("The tests could not be run.");
            e.printStackTrace();
        }
        // The shared brokers and their clients end with this JVM.
        System.exit(status);
    }

    private static boolean run(List<String> arguments) throws IOException, InterruptedException, ExecutionException {
        Path root = Directories.repository();
        boolean full = arguments.contains("--full");
        List<String> wanted =
                arguments.stream().filter(argument -> !argument.startsWith("-")).toList();
        boolean namesTests = wanted.stream().anyMatch(name -> !Files.isDirectory(root.resolve(name)));
        List<TestJob> jobs = TestJobs.of(root, Files.readAllLines(root.resolve("testkit/test-jobs.txt")), wanted);

        List<String> options = new ArrayList<>(List.of("-Dtenon.thorough=" + full, SharedBrokers.serve()));
        arguments.stream().filter(argument -> argument.startsWith("-D")).forEach(options::add);
        SuiteReport report = new SuiteReport(System.out);
        ExecutorService jvms = Executors.newFixedThreadPool(JVMS);
        List<Future<?>> running = new ArrayList<>();
        for (TestJob job : jobs) {
            running.add(jvms.submit(() -> {
                report.add(job.run(full || namesTests, options));
                return job;
            }));
        }
        for (Future<?> job : running) {
            job.get();
        }
        return report.finish();
    }
}
