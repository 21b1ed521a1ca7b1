package dev.tenon.system.faults;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;

/** Tells what a run does, on the console and in a file beside the logs, by the same clock as they use. */
record Timeline(Path directory) {
    private static final DateTimeFormatter CLOCK = DateTimeFormatter.ofPattern("HH:mm:ss.SSS");

    synchronized void note(String text) {
        String line = CLOCK.format(LocalTime.now(ZoneId.systemDefault())) + " " + text;
        System.out.println(line);
        try {
            Files.writeString(directory.resolve("timeline.log"), line + "\n", CREATE, APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
