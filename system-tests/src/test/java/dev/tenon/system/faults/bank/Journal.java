package dev.tenon.system.faults.bank;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What an instance did and was told. Each line is one unbuffered write, so it outlasts {@code kill -9}. */
public final class Journal {
    public enum Event {
        BEGUN,
        /** The detail is the transfer's xid. */
        NAMED,
        COMMIT_ASKED,
        /** Its other held local transactions have committed, and the deciding one is next. */
        OTHERS_COMMITTED,
        /** The database has acknowledged its deciding local commit. */
        DECIDER_COMMITTED,
        /** It waits at a step of its commit. The detail is the stop's name and the number of the deciding database. */
        STOPPED,
        COMMITTED,
        /** The commit was never asked for, or it said that the transaction rolled back. */
        ROLLED_BACK,
        OUTCOME_UNKNOWN,
        /** A locking read returned this transfer's write. The detail is the account. */
        READ,
        /** A plain read by this transfer returned a write. The detail is the transfer that made it. */
        SAW
    }

    public record Line(Instant time, long transfer, Event event, String detail) {}

    private final OutputStream out;

    Journal(Path file) throws IOException {
        out = new FileOutputStream(file.toFile(), true);
    }

    public static Map<Long, Set<Event>> eventsByTransfer(List<Line> lines) {
        return lines.stream().collect(groupingBy(Line::transfer, mapping(Line::event, toSet())));
    }

    /** Whether a transfer with these events may have committed, for all that the application did and was told. */
    public static boolean mayHaveCommitted(Set<Event> events) {
        return events.contains(Event.COMMIT_ASKED) && !events.contains(Event.ROLLED_BACK);
    }

    synchronized void write(long transfer, Event event, Object detail) {
        String line = Instant.now() + " " + transfer + " " + event + " " + detail;
        try {
            out.write((line.replaceAll("\\R", " ") + "\n").getBytes(ISO_8859_1));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Follows a journal as it grows. Thread-safe. */
    public static final class Reader {
        private final Path file;
        private final List<Line> lines = new ArrayList<>();
        private final List<Line> stops = new ArrayList<>();
        private long offset;
        private long commits;

        public Reader(Path file) {
            this.file = file;
        }

        public synchronized List<Line> lines() {
            catchUp();
            return List.copyOf(lines);
        }

        public synchronized List<Line> stops() {
            catchUp();
            return List.copyOf(stops);
        }

        public synchronized long commits() {
            catchUp();
            return commits;
        }

        /** Leaves out a last line that is still being written. */
        private void catchUp() {
            try (InputStream in = Files.newInputStream(file)) {
                in.skipNBytes(offset);
                String text = new String(in.readAllBytes(), ISO_8859_1);
                String whole = text.substring(0, text.lastIndexOf('\n') + 1);
                offset += whole.length();
                whole.lines().forEach(this::add);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private void add(String line) {
            String[] field = line.split(" ", 4);
            Event event = Event.valueOf(field[2]);
            lines.add(new Line(Instant.parse(field[0]), Long.parseLong(field[1]), event, field[3]));
            if (event == Event.STOPPED) {
                stops.add(lines.get(lines.size() - 1));
            }
            commits += event == Event.COMMITTED ? 1 : 0;
        }
    }
}
