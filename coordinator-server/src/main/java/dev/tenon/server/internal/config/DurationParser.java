package dev.tenon.server.internal.config;

import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations as operators type them. */
public final class DurationParser {
    private static final Pattern FORM = Pattern.compile("(\\d{1,9})\\s*(ms|s|m|h|d)");

    private DurationParser() {}

    public static Duration parse(String text) {
        String wanted = text.strip().toLowerCase(Locale.ROOT);
        Matcher parts = FORM.matcher(wanted.equals("0") ? "0s" : wanted);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "'" + text.strip() + "' is not a duration. Write a whole number and ms, s, m, h or d, as in 90s.");
        }
        long amount = Long.parseLong(parts.group(1));
        return switch (parts.group(2)) {
            case "ms" -> Duration.ofMillis(amount);
            case "s" -> Duration.ofSeconds(amount);
            case "m" -> Duration.ofMinutes(amount);
            case "h" -> Duration.ofHours(amount);
            default -> Duration.ofDays(amount);
        };
    }
}
