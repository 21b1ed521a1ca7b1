package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * A process that never outlives this JVM, and that can be killed, paused and started again with the same command. Its
 * output goes to a file under {@code target/testkit-logs}.
 */
public final class ChildProcess implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(3);
    private static final Duration POLL = Duration.ofMillis(50);
    private static final int LOG_TAIL_CHARS = 4_000;

    private final String name;
    private final List<String> command;
    private final Path log;
    private volatile Run run;

    private record Run(Process process, Watchdog watchdog, long logOffset) {}

    private ChildProcess(String name, List<String> command) throws IOException {
        this.name = name;
        this.command = List.copyOf(command);
        this.log = Files.createTempFile(Directories.target("testkit-logs"), name + "-", ".log");
        this.run = launch();
    }

    /** Starts the command and returns at once; see the {@code await} methods. */
    public static ChildProcess start(String name, List<String> command) {
        try {
            return new ChildProcess(name, command);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Run launch() throws IOException {
        long logOffset = Files.size(log);
        Watchdog watchdog = new Watchdog("kill -9 $target");
        Process process;
        try {
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(Redirect.appendTo(log.toFile()))
                    .start();
        } catch (IOException e) {
            watchdog.dismiss();
            throw e;
        }
        watchdog.guard(Long.toString(process.pid()));
        // The system may give the id of an ended process to a stranger.
        var unused = process.onExit().thenRun(watchdog::dismiss);
        return new Run(process, watchdog, logOffset);
    }

    public long pid() {
        return run.process().pid();
    }

    public boolean isAlive() {
        return run.process().isAlive();
    }

    /** The output of every run so far. */
    public Path log() {
        return log;
    }

    /** What the process has printed since it last started. */
    public String output() {
        try (InputStream in = Files.newInputStream(log)) {
            in.skipNBytes(run.logOffset());
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Writes a line to the process's standard input. */
    public void send(String line) {
        try {
            run.process().getOutputStream().write((line + "\n").getBytes(UTF_8));
            run.process().getOutputStream().flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits for a whole line that contains {@code text}, printed since the last start, and returns it. */
    public String awaitLine(String text) {
        await("print \"" + text + "\"", () -> findLine(text).isPresent());
        return findLine(text).orElseThrow();
    }

    private Optional<String> findLine(String text) {
        String output = output();
        return output.substring(0, output.lastIndexOf('\n') + 1)
                .lines()
                .filter(line -> line.contains(text))
                .findFirst();
    }

    public void awaitPort(int port) {
        await("listen on port " + port, () -> Ports.isListening(port));
    }

    /** Waits for the process to end by itself, and returns its exit status. */
    public int awaitExit() {
        await("exit", () -> !isAlive());
        return run.process().exitValue();
    }

    /** Waits for a condition. If the process ends first or takes too long, fails with the end of its output. */
    public void await(String goal, BooleanSupplier reached) {
        long start = System.nanoTime();
        while (true) {
            boolean wasAlive = isAlive();
            if (reached.getAsBoolean()) {
                return;
            }
            if (!wasAlive) {
                throw failure("exited with status " + run.process().exitValue() + " and did not " + goal);
            }
            if (System.nanoTime() - start > PATIENCE.toNanos()
                    || Thread.currentThread().isInterrupted()) {
                kill();
                throw failure("did not " + goal + " in time");
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    private IllegalStateException failure(String what) {
        String output = output();
        String tail = output.substring(Math.max(0, output.length() - LOG_TAIL_CHARS));
        return new IllegalStateException(name + " " + what + ". Its log, " + log + ", ends:\n" + tail);
    }

    /** Freezes the process and its descendants; their connections stay open and silent. */
    public void pause() {
        String family = familyIds();
        // A frozen descendant cannot notice that its parent is gone.
        run.watchdog().guard(family);
        signal("STOP", family);
    }

    public void resume() {
        signal("CONT", familyIds());
        run.watchdog().guard(Long.toString(pid()));
    }

    /** Sends SIGTERM, waits, and returns the exit status. */
    public int terminate() {
        run.process().toHandle().destroy();
        return awaitExit();
    }

    /** {@code kill -9} of the process and its descendants. Returns when the process is gone. */
    public void kill() {
        Process process = run.process();
        if (process.isAlive()) {
            // Frozen first, so that it starts no descendant that the list would miss.
            signal("STOP", Long.toString(process.pid()));
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().onExit().join();
        }
    }

    /** Kills the process if it still runs, starts the same command again and returns at once. */
    public void restart() {
        kill();
        try {
            run = launch();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        kill();
    }

    private String familyIds() {
        if (!isAlive()) {
            throw failure("is not running");
        }
        ProcessHandle parent = run.process().toHandle();
        return Stream.concat(Stream.of(parent), parent.descendants())
                .map(member -> Long.toString(member.pid()))
                .collect(joining(" "));
    }

    private static void signal(String signal, String processIds) {
        // A process may end by itself after it was listed.
        Commands.run("sh", "-c", "kill -" + signal + " " + processIds + " || true");
    }
}
