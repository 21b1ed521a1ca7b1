package dev.tenon.server.cli;

import dev.tenon.server.internal.text.DisplayText;
import dev.tenon.server.internal.text.EnumNames;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes lines and tables for people. Whatever applications named or stored is printed as plain text. */
final class TerminalPrinter {
    private static final String GAP = "  ";

    private final PrintWriter out;

    TerminalPrinter(PrintWriter out) {
        this.out = out;
    }

    void line(String text) {
        out.println(DisplayText.printable(text).stripTrailing());
    }

    void heading(String text) {
        out.println();
        line(text);
    }

    /** A name and its value, unless there is none. */
    void fact(String name, @Nullable Object value) {
        if (value != null && !value.toString().isEmpty()) {
            line(String.format("%-13s %s", name, value));
        }
    }

    /** @param headings separated by two spaces; {@code ifEmpty} stands in for a table with no rows */
    void table(String headings, Stream<List<?>> rows, String ifEmpty) {
        List<List<String>> cells = new ArrayList<>();
        cells.add(List.of(headings.split(GAP, -1)));
        rows.forEach(row -> cells.add(row.stream().map(TerminalPrinter::cell).toList()));
        if (cells.size() == 1) {
            line(ifEmpty);
            return;
        }
        int[] widths = IntStream.range(0, cells.get(0).size())
                .map(column -> cells.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElse(0))
                .toArray();
        for (List<String> row : cells) {
            line(IntStream.range(0, widths.length)
                    .mapToObj(column -> row.get(column)
                            + " ".repeat(widths[column] - row.get(column).length()))
                    .collect(Collectors.joining(GAP)));
        }
    }

    static List<?> row(@Nullable Object... cells) {
        return Arrays.asList(cells);
    }

    /** In its two largest units. */
    static String duration(long millis) {
        long seconds = millis / 1000;
        if (seconds < 60) {
            return seconds == 0 ? millis + "ms" : seconds + "s";
        }
        if (seconds < 3600) {
            return seconds / 60 + "m" + seconds % 60 + "s";
        }
        return seconds < 86_400
                ? seconds / 3600 + "h" + seconds / 60 % 60 + "m"
                : seconds / 86_400 + "d" + seconds / 3600 % 24 + "h";
    }

    private static String cell(@Nullable Object value) {
        String text = value instanceof Enum<?> constant
                ? EnumNames.of(constant)
                : value instanceof List<?> list
                        ? list.stream().map(TerminalPrinter::cell).collect(Collectors.joining(", "))
                        : Objects.toString(value, "");
        return text.isEmpty() ? "-" : DisplayText.printable(text);
    }
}
