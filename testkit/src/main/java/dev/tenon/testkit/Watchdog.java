package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;

/**
 * A shell that cleans up after this JVM. It reads a pipe that only this JVM holds, so it learns of the JVM's end even
 * after {@code kill -9}, which a shutdown hook would miss.
 */
final class Watchdog {
    private final Process shell;

    /** The shell command {@code cleanup} finds the last value given to {@link #guard} in {@code $target}. */
    Watchdog(String cleanup) {
        String script = "trap '' HUP INT TERM; target=; while IFS= read -r line; do target=$line; done; "
                + "[ -z \"$target\" ] || { " + cleanup + "; }";
        try {
            shell = new ProcessBuilder("sh", "-c", script)
                    .redirectOutput(Redirect.DISCARD)
                    .redirectError(Redirect.DISCARD)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    synchronized void guard(String target) {
        try {
            shell.getOutputStream().write((target + "\n").getBytes(UTF_8));
            shell.getOutputStream().flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Ends the watch with nothing cleaned up. */
    void dismiss() {
        shell.destroyForcibly().onExit().join();
    }
}
