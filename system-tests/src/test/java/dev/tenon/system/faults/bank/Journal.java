package dev.tenon.system.faults.bank;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** What an instance did and was told. Each line is one unbuffered write, so it outlasts {@code kill -9}. */
public final class Journal {
    public enum Event {
        BEGUN,
        /** The detail is the transfer's xid. */
        NAMED,
        COMMIT_ASKED,
        COMMITTED,
        /** The commit was never asked for, or it said that the transaction rolled back. */
        ROLLED_BACK,
        OUTCOME_UNKNOWN
    }

    public record Line(Instant time, long transfer, Event event, String detail) {}

    private final OutputStream out;

    Journal(Path file) throws IOException {
        out = new FileOutputStream(file.toFile(), true);
    }

    synchronized void write(long transfer, Event event, Object detail) {
        String line = Instant.now() + " " + transfer + " " + event + " " + detail;
        try {
            out.write((line.replaceAll("\\R", " ") + "\n").getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Leaves out a last line that is still being written. */
    public static List<Line> read(Path file) {
        try {
            String text = Files.exists(file) ? new String(Files.readAllBytes(file), UTF_8) : "";
            return text.substring(0, text.lastIndexOf('\n') + 1)
                    .lines()
                    .map(line -> line.split(" ", 4))
                    .map(field -> new Line(
                            Instant.parse(field[0]), Long.parseLong(field[1]), Event.valueOf(field[2]), field[3]))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
